#pragma once

#include "cli/client.hpp"
#include "model/job_status.hpp"

namespace weir::cli {

struct LogOptions {
  /// Only this attempt, instead of all in turn.
  std::optional<int> attempt;
  /// Only this rank, instead of all with their numbers in front.
  std::optional<int> rank;
  /// Goes on until the job has finished, and says on standard error why it waits.
  bool follow = false;
};

/// Copies a job's output to standard output.
Checked<> print_log(Client& client, const JobResource& job, const LogOptions& options);

/// The job once it has finished, or as it is at `deadline` on the steady clock.
Checked<JobResource> await_job(Client& client, const std::string& job, Duration deadline = Duration::max());

/// "job 7 failed: exited with code 3".
std::string describe_state(const JobResource& job);

}  // namespace weir::cli
