#pragma once

#include "cli/client.hpp"
#include "model/job_spec.hpp"

namespace weir::cli {

/// Stores the job's directory on the server, and has the job run in a copy of that instead.
Checked<> upload_directory(Client& client, JobSpec& spec);

}  // namespace weir::cli
