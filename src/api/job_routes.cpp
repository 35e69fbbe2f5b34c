#include "api/declarations.hpp"
#include "api/job_lookup.hpp"
#include "api/route.hpp"
#include "control/views.hpp"

namespace weir::api {
namespace {

constexpr std::int64_t kLargestPage = 10'000;
/// Each element of an array repeats its command, so a page can be huge long before it is full.
constexpr std::size_t kLargestPageText = 16 << 20;

JobResource for_caller(const Call& call, JobResource job) {
  if (!may(call.caller, Right::self(job.status.user))) job.spec.env.clear();
  return job;
}

Result<> reply_with_job(Call& call, const control::State& state, JobId id, int status = 200) {
  return find_jobs(call, state, id, [id, status](Call& call, const std::vector<JobSnapshot>& jobs) {
    const bool is_array = jobs.front().job.id != id;
    return call.reply(for_caller(call, is_array ? present_array(jobs) : present(jobs.front())), status);
  });
}

Result<> submit(Call& call) {
  manifest::Value document = WEIR_TRY(call.document());
  control::JobRequest request = WEIR_TRY(read_job(call, Call::kSource, document));
  if (!request.metadata.name.empty()) {
    return manifest::locate(
        Call::kSource, document,
        fail_at("metadata.name", "Weir gives a job its name; use spec.displayName").error());
  }
  return call.write(
      [request = std::move(request), document = std::move(document)](
          Call& call, control::Controller& controller, store::Store& store) mutable -> Result<Call::Reader> {
        WEIR_TRY(find_earlier(store, call.caller, request));
        const SubmissionId newest_before{controller.state().counters.submission};
        Result<SubmissionId> id = controller.submit(call.actor(), std::move(request));
        if (!id) return manifest::locate(Call::kSource, document, std::move(id).error());
        return [id = *id, newest_before](Call& call, const control::State& state) {
          return reply_with_job(call, state, {.submission = id}, id > newest_before ? 201 : 200);
        };
      });
}

Result<> get(Call& call) {
  const JobId id = WEIR_TRY(parse<JobId>(call.name));
  call.services.polls.start(
      id, WEIR_TRY(patience_of(call)), [id, waiting = call.shared_from_this()](Polls::Ticket ticket) {
        waiting->conclude(waiting->read(
            [id, ticket = std::move(ticket)](Call& call, const control::State& state) mutable -> Result<> {
              const auto live = control::jobs_under(state, id);
              if (live.empty() || !ticket.may_wait()) return reply_with_job(call, state, id);
              WEIR_TRY(authorize(call.caller, Right::view(live.front().second.spec().workspace)));
              ticket.wait();
              return {};
            }));
      });
  return {};
}

Result<> cancel(Call& call) {
  const JobId id = WEIR_TRY(parse<JobId>(call.name));
  return call.write([id](Call& call, control::Controller& controller, store::Store&) -> Result<Call::Reader> {
    if (const auto live = control::jobs_under(controller.state(), id); !live.empty()) {
      WEIR_TRY(authorize(call.caller, Right::edit(live.front().second.spec().workspace)));
      controller.cancel(call.actor(), id);
    }
    return [id](Call& call, const control::State& state) { return reply_with_job(call, state, id); };
  });
}

std::size_t text_size(const Submission& submission) {
  // Even an empty string takes memory.
  constexpr std::size_t kPerString = 32;
  std::size_t size = submission.description.size();
  for (const std::string& argument : submission.spec.command) size += argument.size() + kPerString;
  for (const auto* entries : {&submission.spec.env, &submission.labels}) {
    for (const auto& entry : *entries) size += entry.first.size() + entry.second.size() + 2 * kPerString;
  }
  return size;
}

struct Page {
  JobId first;
  std::int64_t limit;
  bool with_finished;
};

/// `live` has one more than the limit if there are more.
Result<> reply_with_page(Call& call, Page page, std::vector<JobSnapshot> live) {
  std::vector<Job> finished;
  if (page.with_finished) {
    const JobId end = last_under({.submission = {std::numeric_limits<std::int64_t>::max()}});
    finished = WEIR_TRY(call.services.history.finished_jobs(
        {.first = page.first, .last = end, .scope = scope_of(call.caller), .limit = page.limit + 1}));
  }
  ListOf<JobResource> list;
  std::size_t text = 0;
  for (const JobSnapshot& job : merge(std::move(live), std::move(finished))) {
    if (std::ssize(list.items) == page.limit || text > kLargestPageText) {
      list.next = list.items.back().metadata.name;
      break;
    }
    list.items.push_back(for_caller(call, present(job)));
    text += text_size(*job.job.submission);
  }
  return call.reply(list);
}

Result<> list(Call& call) {
  const JobId after = WEIR_TRY(call.parameter<JobId>("after")).value_or(JobId{});
  const std::int64_t limit = WEIR_TRY(call.parameter<std::int64_t>("limit")).value_or(kLargestPage);
  if (limit < 1 || limit > kLargestPage)
    return fail(ErrorCode::Invalid, "the parameter limit must be from 1 to {}", kLargestPage);
  const Page page{.first = {.submission = after.submission,
                            .index = std::min(after.index.value_or(-1), kLargestIndex) + 1},
                  .limit = limit,
                  .with_finished = WEIR_TRY(call.parameter<bool>("all")).value_or(false)};

  return call.read([page](Call& call, const control::State& state) {
    std::vector<JobSnapshot> live;
    for (auto each = state.jobs.lower_bound(page.first);
         each != state.jobs.end() && std::ssize(live) <= page.limit; ++each) {
      if (may(call.caller, Right::view(each->second.spec().workspace)))
        live.push_back(control::snapshot(state, each->second));
    }
    return call.offload([page, live = std::move(live)](Call& call) mutable {
      return reply_with_page(call, page, std::move(live));
    });
  });
}

}  // namespace

void add_job_routes(Routes& routes) {
  const BodyType job = body_type<JobResource>("Job");
  routes.push_back({.method = "POST",
                    .path = native("/jobs"),
                    .gate = Gate::User,
                    .summary = "Submits a job, for an editor of its workspace. Answers 200 if its "
                               "idempotency key has made it already.",
                    .request = job,
                    .response = job,
                    .creates = true,
                    .handle = submit});
  routes.push_back(
      {.method = "GET",
       .path = native("/jobs"),
       .gate = Gate::User,
       .summary = "Lists the jobs of the caller's workspaces, oldest first. An array counts as its elements.",
       .parameters = {{"all", "true adds finished jobs."},
                      {"after", "Start after this id."},
                      {"limit", "At most this many, up to 10000."}},
       .response = body_type<ListOf<JobResource>>("JobList"),
       .handle = list});
  routes.push_back(
      {.method = "GET",
       .path = native("/jobs/{name}"),
       .gate = Gate::User,
       .summary = "Shows a job, an array or one of its elements.",
       .parameters = {{"wait", "Hold the reply until it has finished, for at most this long, up to 1m."}},
       .response = job,
       .handle = get});
  routes.push_back(
      {.method = "POST",
       .path = native("/jobs/{name}/cancel"),
       .gate = Gate::User,
       .summary =
           "Cancels a job or all of an array, for an editor of its workspace. A finished job stays as it is.",
       .response = job,
       .handle = cancel});
}

}  // namespace weir::api
