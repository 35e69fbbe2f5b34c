#include "api/declarations.hpp"
#include "api/job_lookup.hpp"
#include "api/route.hpp"
#include "control/views.hpp"

namespace weir::api {
namespace {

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

/// Does something to a job for an editor of its workspace, and replies with the job.
Result<> act_on_job(Call& call,
                    std::function<Result<>(control::Controller&, const std::string& actor, JobId)> act) {
  const JobId id = WEIR_TRY(parse<JobId>(call.name));
  return call.write([id, act = std::move(act)](Call& call, control::Controller& controller,
                                               store::Store& store) -> Result<Call::Reader> {
    if (const auto live = control::jobs_under(controller.state(), id); !live.empty()) {
      WEIR_TRY(authorize(call.caller, Right::edit(live.front().second.spec().workspace)));
      WEIR_TRY(act(controller, call.actor(), id));
    } else if (WEIR_TRY(store.find_record(id)).exists) {
      WEIR_TRY(authorize(call.caller,
                         Right::view(WEIR_TRY(store.find_submission(id.submission))->spec.workspace)));
      WEIR_TRY(act(controller, call.actor(), id));
    }
    return [id](Call& call, const control::State& state) { return reply_with_job(call, state, id); };
  });
}

Result<> cancel(Call& call) {
  return act_on_job(call,
                    [](control::Controller& controller, const std::string& actor, JobId id) -> Result<> {
                      controller.cancel(actor, id);
                      return {};
                    });
}

Result<> update(Call& call) {
  const JobUpdate update = WEIR_TRY(call.body<JobUpdate>());
  return act_on_job(call, [update](control::Controller& controller, const std::string& actor, JobId id) {
    return controller.update(actor, id, update);
  });
}

Result<> hold(Call& call) {
  const HoldRequest request = WEIR_TRY(call.body<HoldRequest>());
  return act_on_job(call, [request](control::Controller& controller, const std::string& actor, JobId id) {
    return controller.hold(actor, id, request.reason);
  });
}

Result<> unhold(Call& call) {
  return act_on_job(call, [](control::Controller& controller, const std::string& actor, JobId id) {
    return controller.unhold(actor, id);
  });
}

Result<> extend(Call& call) {
  const ExtendRequest request = WEIR_TRY(call.body<ExtendRequest>());
  return act_on_job(call, [request](control::Controller& controller, const std::string& actor, JobId id) {
    return controller.extend(actor, id, request.by);
  });
}

Result<> release(Call& call) {
  return act_on_job(call, [](control::Controller& controller, const std::string& actor, JobId id) {
    return controller.release(actor, id);
  });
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
  return reply_with_jobs(call, merge(std::move(live), std::move(finished)), page.limit);
}

Result<> list(Call& call) {
  const JobId after = WEIR_TRY(call.parameter<JobId>("after")).value_or(JobId{});
  const std::int64_t limit = WEIR_TRY(page_limit_of(call));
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
       .is_relief = true,
       .handle = cancel});
  routes.push_back(
      {.method = "PATCH",
       .path = native("/jobs/{name}"),
       .gate = Gate::User,
       .summary =
           "Changes the priority, name or pool of a job or all of an array, for an editor of its workspace.",
       .request = body_type<JobUpdate>("JobUpdate"),
       .response = job,
       .handle = update});
  routes.push_back({.method = "POST",
                    .path = native("/jobs/{name}/hold"),
                    .gate = Gate::User,
                    .summary = "Keeps a waiting job, or the waiting elements of an array, from starting, for "
                               "an editor of its workspace.",
                    .request = body_type<HoldRequest>("HoldRequest"),
                    .response = job,
                    .handle = hold});
  routes.push_back({.method = "POST",
                    .path = native("/jobs/{name}/unhold"),
                    .gate = Gate::User,
                    .summary = "Lets a held job go, in its old place, for an editor of its workspace.",
                    .response = job,
                    .handle = unhold});
  routes.push_back(
      {.method = "POST",
       .path = native("/jobs/{name}/extend"),
       .gate = Gate::User,
       .summary = "Adds to the time limit of a lease or a command, for an editor of its workspace.",
       .request = body_type<ExtendRequest>("ExtendRequest"),
       .response = job,
       .handle = extend});
  routes.push_back(
      {.method = "POST",
       .path = native("/jobs/{name}/release"),
       .gate = Gate::User,
       .summary = "Ends a lease early, or cancels one that waits, for an editor of its workspace.",
       .response = job,
       .is_relief = true,
       .handle = release});
}

}  // namespace weir::api
