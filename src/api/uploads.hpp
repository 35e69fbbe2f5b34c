#pragma once

#include "api/call.hpp"

namespace weir::api {

/// Of the job's upload, which must be stored whole for its workspace. Zero if it has none.
Result<Bytes> size_of_upload(const Call& call, const JobSpec& spec);

}  // namespace weir::api
