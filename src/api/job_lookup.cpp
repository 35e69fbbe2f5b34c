#include "api/job_lookup.hpp"

#include "control/views.hpp"

namespace weir::api {
namespace {

Result<> deliver(Call& call, JobId id, std::vector<JobSnapshot> jobs, JobsFound& found) {
  if (jobs.empty())
    return fail(ErrorCode::NotFound, "there is no job {}; `weir get jobs --all` lists them", id);
  WEIR_TRY(authorize(call.caller, Right::view(jobs.front().job.spec().workspace)));
  return found(call, std::move(jobs));
}

}  // namespace

Result<> find_jobs(Call& call, const control::State& state, JobId id, JobsFound found) {
  std::vector<JobSnapshot> live;
  for (const auto& [each, job] : control::jobs_under(state, id))
    live.push_back(control::snapshot(state, job));
  if (state.jobs.contains(id)) return deliver(call, id, std::move(live), found);

  return call.offload([id, live = std::move(live), found = std::move(found)](Call& call) mutable -> Result<> {
    const store::JobQuery query{.first = id, .last = last_under(id), .limit = kLargestArray};
    return deliver(call, id, merge(std::move(live), WEIR_TRY(call.services.history.finished_jobs(query))),
                   found);
  });
}

std::vector<JobSnapshot> merge(std::vector<JobSnapshot> live, std::vector<Job> finished) {
  std::vector<JobSnapshot> merged;
  merged.reserve(live.size() + finished.size());
  auto next = live.begin();
  for (Job& job : finished) {
    for (; next != live.end() && next->job.id <= job.id; ++next) {
      if (next->job.id != job.id) merged.push_back(std::move(*next));
    }
    merged.push_back({.job = std::move(job)});
  }
  std::move(next, live.end(), std::back_inserter(merged));
  return merged;
}

Result<Duration> patience_of(const Call& call) {
  constexpr Duration kLongestWait = 1min;
  const Duration patience = WEIR_TRY(call.parameter<Duration>("wait")).value_or(0ms);
  if (patience > kLongestWait)
    return fail(ErrorCode::Invalid, "the parameter wait may be at most {}; ask again after that",
                kLongestWait);
  return patience;
}

}  // namespace weir::api
