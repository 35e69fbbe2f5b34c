#pragma once

#include "cli/client.hpp"
#include "model/job_spec.hpp"

namespace weir::cli {

std::vector<Parameter> job_flags();

/// The job that the flags describe, to run in this directory and with this environment.
Checked<JobSpec> job_from(const Arguments& arguments);

/// Sends a Job with this spec. An error speaks of flags.
Checked<manifest::Value> post_job(Client& client, std::string path, const JobSpec& spec);

/// Rewords an error about a Job's field as one about the flag that set it.
Error in_terms_of_flags(Error error);

}  // namespace weir::cli
