#pragma once

// A job is in the owner's memory until it finishes, and in the history from then on. Looking in that order
// cannot miss one that finishes in between.

#include "api/call.hpp"
#include "model/job_status.hpp"

namespace weir::api {

using JobsFound = std::move_only_function<Result<>(Call&, std::vector<JobSnapshot>)>;

/// Goes on with the job, or with all elements of the array, if it exists and the caller may view it. Call it
/// on the owning thread. `found` runs there only if it gets a single live job, and otherwise on a worker.
Result<> find_jobs(Call& call, const control::State& state, JobId id, JobsFound found);

/// `live` and `finished`, both in order of id, as one list. A job in both counts as finished.
std::vector<JobSnapshot> merge(std::vector<JobSnapshot> live, std::vector<Job> finished);

/// How long a request with `?wait=` may be held.
Result<Duration> patience_of(const Call& call);

/// Without its variables, unless the caller may see them.
JobResource for_caller(const Call& call, JobResource job);

inline constexpr std::int64_t kLargestPage = 10'000;

/// The parameter `limit` of a list of jobs.
Result<std::int64_t> page_limit_of(const Call& call, std::int64_t largest = kLargestPage);

/// Replies with one page. `jobs` has more than `limit` if the list goes on.
Result<> reply_with_jobs(Call& call, std::span<const JobSnapshot> jobs, std::int64_t limit);

}  // namespace weir::api
