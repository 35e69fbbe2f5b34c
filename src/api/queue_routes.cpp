#include <ranges>

#include "api/job_lookup.hpp"
#include "api/route.hpp"
#include "control/estimates.hpp"
#include "control/views.hpp"
#include "model/job_brief.hpp"
#include "os/clock.hpp"

namespace weir::api {
namespace {

constexpr std::size_t kMostHolders = 20;
/// Each page puts the whole queue in order, which takes about as long as this many lines.
constexpr std::int64_t kLargestBriefPage = 100'000;

Result<> reply_with_briefs(Call& call, std::span<const JobSnapshot> jobs, std::int64_t limit) {
  const Time now = os::now();
  ListOf<JobBrief> list;
  list.items.reserve(jobs.size());
  for (const JobSnapshot& job : jobs | std::views::take(limit))
    list.items.push_back(brief_of(to_text(job.job.id), job.job.spec(), status_of(job), now));
  if (std::ssize(jobs) > limit) list.next = list.items.back().id;
  return call.reply(list);
}

template <auto Reply, std::int64_t LargestPage>
Result<> list_queue(Call& call) {
  const std::int64_t limit = WEIR_TRY(page_limit_of(call, LargestPage));
  const auto after = WEIR_TRY(call.parameter<JobId>("after"));
  return call.read([limit, after](Call& call, const control::State& state) -> Result<> {
    const auto is_wanted = [&](std::string_view parameter, const std::string& value) {
      return call.request.query.find(parameter).value_or(value) == value;
    };
    const auto queue = control::queue_of(state);
    auto next =
        std::ranges::find(queue, after, [](const auto& each) { return std::optional(each.first->id); });
    if (after && next == queue.end())
      return fail(ErrorCode::Conflict, "job {} has left the queue while it was being listed; ask again",
                  *after);
    std::vector<JobSnapshot> jobs;
    jobs.reserve(std::min(std::ssize(queue), limit + 1));
    for (next = after ? std::next(next) : queue.begin(); next != queue.end() && std::ssize(jobs) <= limit;
         ++next) {
      const Job& job = *next->first;
      if (!may(call.caller, Right::view(job.spec().workspace)) || !is_wanted("pool", job.spec().pool) ||
          !is_wanted("workspace", job.spec().workspace) || !is_wanted("user", job.submission->user))
        continue;
      jobs.emplace_back(control::snapshot(state, job)).position = next->second;
    }
    return call.offload([limit, jobs = std::move(jobs)](Call& call) { return Reply(call, jobs, limit); });
  });
}

/// Of a workspace that the caller may not view, only its total is told.
std::vector<Holder> for_caller(const Call& call, std::vector<Holder> holders) {
  ByName<GpuAmount> hidden;
  std::erase_if(holders, [&](const Holder& holder) {
    if (may(call.caller, Right::view(holder.workspace))) return false;
    hidden[holder.workspace] += holder.gpus;
    return true;
  });
  for (const auto& [workspace, gpus] : hidden) holders.push_back({.workspace = workspace, .gpus = gpus});
  std::ranges::stable_sort(holders, std::greater(), &Holder::gpus);
  holders.resize(std::min(holders.size(), kMostHolders));
  return holders;
}

Result<> explain_finished(Call& call, const std::vector<JobSnapshot>& jobs, JobId id) {
  const JobStatus status = (jobs.front().job.id == id ? present(jobs.front()) : present_array(jobs)).status;
  return call.reply(
      Explanation{.job = id, .state = status.state, .reason = status.reason, .message = status.message});
}

Result<> explain(Call& call) {
  const JobId id = WEIR_TRY(parse<JobId>(call.name));
  return call.read([id](Call& call, const control::State& state) -> Result<> {
    const auto live = control::jobs_under(state, id);
    if (live.empty()) {
      return find_jobs(call, state, id, [id](Call& call, const std::vector<JobSnapshot>& jobs) {
        return explain_finished(call, jobs, id);
      });
    }
    const auto waiting =
        std::ranges::find(live, JobState::Queued, [](const auto& each) { return each.second.state; });
    const Job& job = waiting == live.end() ? live.front().second : waiting->second;
    WEIR_TRY(authorize(call.caller, Right::view(job.spec().workspace)));
    return call.offload([inquiry = control::inquire(state, job)](Call& call) mutable {
      Explanation explanation = control::answer(std::move(inquiry));
      explanation.holders = for_caller(call, std::move(explanation.holders));
      return call.reply(explanation);
    });
  });
}

}  // namespace

void add_queue_routes(Routes& routes) {
  const std::vector<QueryParameter> parameters{
      {"pool", "Only this pool's."},
      {"workspace", "Only this workspace's."},
      {"user", "Only this user's."},
      {"after", "Start after this id."},
      {"limit", "At most this many, up to 10000, or in brief 100000."}};
  routes.push_back(
      {.method = "GET",
       .path = native("/queue"),
       .gate = Gate::User,
       .summary = "Lists the unfinished jobs of the caller's workspaces: those that have nodes, then each "
                  "pool's waiting ones in order, then those that are held or wait for other jobs.",
       .parameters = parameters,
       .response = body_type<ListOf<JobResource>>("JobList"),
       .handle = list_queue<reply_with_jobs, kLargestPage>});
  routes.push_back({.method = "GET",
                    .path = native("/queue/brief"),
                    .gate = Gate::User,
                    .summary = "Lists the same jobs as queue, each with only what a line of a table needs.",
                    .parameters = parameters,
                    .response = body_type<ListOf<JobBrief>>("JobBriefList"),
                    .handle = list_queue<reply_with_briefs, kLargestBriefPage>});
  routes.push_back(
      {.method = "GET",
       .path = native("/jobs/{name}/why"),
       .gate = Gate::User,
       .summary =
           "Says why a job waits, who holds the GPUs, when it should start, and what would start it sooner.",
       .response = body_type<Explanation>("Explanation"),
       .handle = explain});
}

}  // namespace weir::api
