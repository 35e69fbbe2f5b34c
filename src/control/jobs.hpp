#pragma once

// A job's way into the queue and out of Weir.

#include "control/state.hpp"

namespace weir::control {

struct JobRequest {
  Metadata metadata;
  /// Checked by `complete`, with its workspace named and its inherited environment moved out.
  JobSpec spec;
  std::string sealed_environment;
  /// What the store has under the request's name or, if it has none, under its user's idempotency key.
  std::shared_ptr<const Submission> earlier;
};

/// Checks `request` against a configuration, and fills in its pool. Afterwards `request.earlier` is set
/// exactly if the request repeats one that was accepted before.
Result<> resolve(const State& state, const Configuration& configuration, std::string_view user,
                 JobRequest& request);

/// Queues a resolved request, unless it is a repeat.
SubmissionId accept(State& state, std::string_view user, JobRequest request);

/// Takes up a job that is new or comes from the store.
void admit(State& state, Job job);

/// Cancels a job, or all of an array. Jobs that have finished, or are stopping, are left alone.
void cancel(State& state, std::string_view actor, JobId id);

/// Puts a job back in the queue, in its old place, if its user still has an account. `job` may dangle
/// afterwards.
void requeue(State& state, Job& job);

/// Fails the waiting jobs of a user who has no Unix account any more. So every waiting job has one to run as.
void fail_jobs_without_account(State& state, std::string_view user);

const std::string& account_of(const State& state, const Job& job);

/// Finishes a job that has no current attempt, and drops it from memory: `job` dangles afterwards.
void conclude(State& state, Job& job, Conclusion conclusion);

/// Notes that one more or one fewer job of this submission has an attempt.
void count_attempt(State& state, const Job& job, int change);

/// The live jobs with this id, or under it if it is an array's.
auto jobs_under(auto& state, JobId id) {
  return std::ranges::subrange(state.jobs.lower_bound(id), state.jobs.upper_bound(last_under(id)));
}

}  // namespace weir::control
