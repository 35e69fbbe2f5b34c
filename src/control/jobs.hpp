#pragma once

// A job's way into the queue and out of Weir.

#include "control/requests.hpp"

namespace weir::control {

/// Queues a resolved request, unless it is a repeat.
SubmissionId accept(State& state, std::string_view user, JobRequest request);

/// Takes up the jobs that come from the store. Their nodes must be with the scheduler.
void restore(State& state, std::vector<Job> jobs);

/// Changes a job that has not finished, or all of an array.
Result<> update(State& state, std::string_view actor, JobId id, const JobUpdate& update);

/// Gives the unfinished jobs of a submission its new version.
void replace_submission(State& state, const std::shared_ptr<const Submission>& submission);

/// Cancels a job, or all of an array. Jobs that have finished, or are cancelled already, are left alone.
void cancel(State& state, std::string_view actor, JobId id);

/// Stops the job's current attempt, if it has one, with its signal and grace. It runs again, with no retry
/// used.
void interrupt(State& state, JobId id, std::string why);

/// Fails the waiting jobs of a user who has no Unix account any more. So every waiting job has one to run as.
void fail_jobs_without_account(State& state, std::string_view user);

/// `job` dangles afterwards.
void fail_without_account(State& state, Job& job);

const std::string& account_of(const State& state, const Job& job);

/// Finishes a job that has no current attempt, and drops it from memory: `job` dangles afterwards.
void conclude(State& state, Job& job, Conclusion conclusion);

/// The live jobs with this id, or under it if it is an array's.
auto jobs_under(auto& state, JobId id) {
  return std::ranges::subrange(state.jobs.lower_bound(id), state.jobs.upper_bound(last_under(id)));
}

}  // namespace weir::control
