#include "api/job_lookup.hpp"

#include "control/views.hpp"

namespace weir::api {
namespace {

/// Each element of an array repeats its command, so a page can be huge long before it is full.
constexpr std::size_t kLargestPageText = 16 << 20;

std::size_t text_size(const Submission& submission) {
  // Even an empty string takes memory.
  constexpr std::size_t kPerString = 32;
  std::size_t size = submission.description.size();
  for (const std::string& argument : submission.spec.command) size += argument.size() + kPerString;
  if (const auto& batch = submission.spec.batch) size += batch->script.size();
  for (const auto* entries : {&submission.spec.env, &submission.labels, &submission.annotations}) {
    for (const auto& entry : *entries) size += entry.first.size() + entry.second.size() + 2 * kPerString;
  }
  return size;
}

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

JobResource for_caller(const Call& call, JobResource job) {
  if (!may(call.caller, Right::self(job.status.user))) job.spec.env.clear();
  return job;
}

Result<std::int64_t> page_limit_of(const Call& call, std::int64_t largest) {
  const std::int64_t limit = WEIR_TRY(call.parameter<std::int64_t>("limit")).value_or(largest);
  if (limit < 1 || limit > largest)
    return fail(ErrorCode::Invalid, "the parameter limit must be from 1 to {}", largest);
  return limit;
}

Result<> reply_with_jobs(Call& call, std::span<const JobSnapshot> jobs, std::int64_t limit) {
  ListOf<JobResource> list;
  std::size_t text = 0;
  for (const JobSnapshot& job : jobs) {
    if (std::ssize(list.items) == limit || text > kLargestPageText) {
      list.next = list.items.back().metadata.name;
      break;
    }
    list.items.push_back(for_caller(call, present(job)));
    text += text_size(*job.job.submission);
  }
  return call.reply(list);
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
