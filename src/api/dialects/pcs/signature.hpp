#pragma once

#include "api/call.hpp"

namespace weir::api::pcs {

/// By the request's AWS Signature Version 4, for the service pcs in any region.
Result<Caller> authenticate_signature(const Call& call);

}  // namespace weir::api::pcs
