#pragma once

#include "cli/client.hpp"
#include "model/template.hpp"

namespace weir::cli {

std::vector<Parameter> job_flags();

/// A job as its flags describe it.
struct JobOrder {
  JobSpec spec;
  /// So that a flag overrides a template even if it gives the default.
  Stated stated;
  /// Its directory is yet to be uploaded.
  bool wants_upload = false;
};

/// To run in this directory and with this environment.
Checked<JobOrder> job_from(const Arguments& arguments);

/// Sends the Job. An error speaks of flags.
Checked<manifest::Value> post_job(Client& client, std::string path, const JobOrder& order);

/// Rewords an error about a Job's field as one about the flag that set it.
Error in_terms_of_flags(Error error);

}  // namespace weir::cli
