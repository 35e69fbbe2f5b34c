#pragma once

// Checks what users ask of jobs, and fills in what they leave open.

#include "control/state.hpp"
#include "model/api_types.hpp"

namespace weir::control {

struct JobRequest {
  Metadata metadata;
  /// Checked by `complete_command`, with its workspace named and its inherited environment moved out.
  JobSpec spec;
  std::string sealed_environment;
  /// What the store has under the request's name or, if it has none, under its user's idempotency key.
  std::shared_ptr<const Submission> earlier;
  /// Those of `spec.after_ok` that the store knows, each with a job under it that finished without success,
  /// if any did.
  std::map<JobId, std::optional<JobId>> stored_dependencies;
  /// Set by `resolve`, for each field that it filled in.
  std::map<std::string, std::string> origins;
  Stated stated;
  /// That of `spec.upload`.
  Bytes upload_size;
  Rare<Replica> replica;
};

/// Checks `request` against a configuration, and fills in its defaults. Afterwards `request.earlier` is set
/// exactly if the request repeats one that was accepted before.
Result<> resolve(const State& state, const Configuration& configuration, std::string_view user,
                 JobRequest& request);

/// Whether the workspace may make this many more requests.
Result<> check_room(const State& state, const Configuration& configuration, const std::string& workspace,
                    int requests);

/// Against the maxima of the job's pool and workspace.
Result<> check_time_limit(const Configuration& configuration, const JobSpec& spec);

/// Whether the pool would accept a job with this spec, whose defaults are filled in.
Result<> check_against(const State& state, const Configuration& configuration, const JobSpec& spec,
                       const Pool& pool);

/// The submission as it would be after the change.
Result<Submission> updated(const State& state, std::string_view actor, Submission submission,
                           const JobUpdate& update);

}  // namespace weir::control
