#pragma once

#include "cli/job_flags.hpp"
#include "model/job_status.hpp"

namespace weir::cli {

/// Uploads what is to be uploaded, submits the job, and tells the user of what it got other than it asked
/// for.
Checked<JobResource> submit_job(Client& client, JobOrder order);

/// The job of `weir submit SCRIPT [ARGUMENT...]`: the script's #SBATCH lines, under the flags. Each that has
/// no effect is named on standard error.
Checked<JobOrder> job_from_script(Arguments arguments);

}  // namespace weir::cli
