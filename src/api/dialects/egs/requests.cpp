// A GPU request is a lease, and has its id.

#include "api/dialects/egs/placement.hpp"
#include "api/job_lookup.hpp"
#include "control/lookup.hpp"
#include "control/views.hpp"
#include "model/text.hpp"
#include "os/clock.hpp"

namespace weir::api::egs {
namespace {

constexpr std::int64_t kMostFinishedListed = 1000;

struct OfRequest {
  std::string id;

  static void describe(auto& field) { field("gprId", &OfRequest::id, "", Use::Required); }
};

struct Change : OfRequest {
  std::optional<int> priority;
  std::optional<std::string> name;
  bool releases = false;

  static void describe(auto& field) {
    OfRequest::describe(field);
    field("priority", &Change::priority);
    field("gprName", &Change::name);
    field("earlyRelease", &Change::releases);
  }
};

Failure no_request(std::string_view id) {
  return fail(ErrorCode::NotFound, "there is no GPU request {}", in_quotes(id));
}

Result<JobId> id_of(std::string_view text) {
  const Result<JobId> id = parse<JobId>(text);
  return id && !id->index ? id : no_request(text);
}

/// `provisioningStatus` and `internalState`.
std::pair<std::string_view, std::string_view> stage_of(const Job& job) {
  if (job.is_waiting()) return {"Queued", ""};
  if (!job.conclusion) return {"Successful", "Reserved"};
  if (job.conclusion->cause == Cause::Idle) return {"TimedOut", "Released"};
  return {job.state == JobState::Failed ? "Failed" : "Complete", "Released"};
}

Json status_of(const Job& job, const JobStatus& status) {
  const auto [provisioning, internal] = stage_of(job);
  const bool has_nodes = !job.attempts.empty() && !job.is_waiting();
  const auto count_of = [&](auto is_such) { return std::ranges::count_if(job.attempts, is_such); };
  const std::int64_t evictions = count_of([](const Attempt& each) { return each.cause == Cause::Preempted; });
  return Json::map(
      {{"provisioningStatus", provisioning},
       {"internalState", internal},
       {"failureReason", job.conclusion && job.state != JobState::Succeeded ? status.message : ""},
       {"cost", has_nodes ? to_text(status.cost.amount) : ""},
       {"startTimestamp",
        timestamp(has_nodes ? std::optional(job.attempts.back().assigned_at) : std::nullopt)},
       {"completionTimestamp", timestamp(status.ended_at)},
       {"numGpusAllocated", has_nodes ? devices_of(job.attempts.back().gpus()) : 0},
       {"retryCount", std::max<std::int64_t>(std::ssize(job.attempts) - evictions - (has_nodes ? 1 : 0), 0)},
       {"delayedCount", evictions},
       {"nodes", has_nodes ? std::optional(job.attempts.back().node_names()) : std::nullopt}});
}

/// By job: the shape of its first node, for those that hold one.
using Hardware = std::map<JobId, Shape>;

void note_hardware(const control::State& state, const Job& job, Hardware& hardware) {
  if (!job.has_current_attempt()) return;
  const auto node = state.nodes.find(job.attempts.back().ranks.front().node);
  if (node != state.nodes.end()) hardware.emplace(job.id, node->second.stored.shape());
}

Json present(const JobSnapshot& snapshot, const Hardware& hardware) {
  const Job& job = snapshot.job;
  const JobStatus status = weir::present(snapshot).status;
  const Labels& annotations = job.submission->annotations;
  TemplateSpec settings = settings_of(job.spec());
  if (const auto got = hardware.find(job.id); got != hardware.end()) {
    if (settings.gpus.model.empty()) settings.gpus.model = got->second.gpus.model;
    if (settings.instance_type.empty()) settings.instance_type = got->second.instance_type;
  }
  std::optional<Time> start = status.estimated_start;
  if (!job.is_waiting() && !job.attempts.empty()) start = job.attempts.back().assigned_at;
  return Json::map({{"gprId", job.id},
                    {"gprName", job.spec().display_name},
                    {"sliceName", job.spec().workspace},
                    {"gpuSharingMode",
                     is_share(settings.gpus.count) || settings.gpus.share ? "Shared" : "Virtual Machine"},
                    {"estimatedStartTime", timestamp(start)},
                    {"estimatedWaitTime", start ? go_duration(std::max(*start - os::now(), 0ms)) : ""},
                    {"earlyRelease", job.conclusion && job.conclusion->cause == Cause::Released},
                    {"multiNode", settings.nodes > 1},
                    {"dedicatedNodes", false},
                    {"enableRDMA", false},
                    {"enableSecondaryNetwork", false},
                    {"status", status_of(job, status)}})
      .add_all(terms_of(settings, annotations))
      .add_all(recall<Latitude>(annotations).value_or(Latitude{}));
}

Result<> create(Call& call) {
  return place(call, [](Call& call, Placement placement) {
    return call.write([lease = std::move(placement.lease)](Call& call, control::Controller& controller,
                                                           store::Store&) -> Result<Call::Reader> {
      const SubmissionId id = WEIR_TRY(controller.submit(call.actor(), lease));
      return then_reply(Json::map({{"gprId", JobId{.submission = id}}}));
    });
  });
}

Result<> estimate(Call& call) {
  return place(call, [](Call& call, const Placement& placement) {
    const std::optional<Duration>& wait = placement.wait;
    return reply(call, Json::map({{"clusterName", placement.lease.spec.pool},
                                  {"estimatedStartTime", timestamp(Timeout{wait}.from(placement.now))},
                                  {"estimatedWaitTime", wait ? go_duration(*wait) : ""}}));
  });
}

Result<> get(Call& call) {
  const JobId id = WEIR_TRY(id_of(WEIR_TRY(call.required_parameter("gprId"))));
  return call.read([id](Call& call, const control::State& state) {
    Hardware hardware;
    if (state.jobs.contains(id)) note_hardware(state, state.jobs.at(id), hardware);
    return find_jobs(call, state, id,
                     [id, hardware](Call& call, const std::vector<JobSnapshot>& jobs) -> Result<> {
                       if (jobs.front().job.spec().type != JobType::Lease) return no_request(to_text(id));
                       return reply(call, present(jobs.front(), hardware));
                     });
  });
}

Result<> list(Call& call) {
  const std::string workspace = WEIR_TRY(call.required_parameter("sliceName"));
  WEIR_TRY(authorize(call.caller, Right::view(workspace)));
  return call.read([workspace](Call& call, const control::State& state) -> Result<> {
    WEIR_TRY(control::find_named(state.configuration.workspaces, workspace));
    std::vector<JobSnapshot> live;
    Hardware hardware;
    for (const auto& [id, job] : state.jobs) {
      if (job.spec().type != JobType::Lease || job.spec().workspace != workspace) continue;
      live.push_back(control::snapshot(state, job));
      note_hardware(state, job, hardware);
    }
    return call.offload(
        [workspace, live = std::move(live), hardware = std::move(hardware)](Call& call) mutable -> Result<> {
          std::vector<Job> finished =
              WEIR_TRY(call.services.history.finished_leases(workspace, kMostFinishedListed));
          std::vector<Json> items;
          for (const JobSnapshot& each : merge(std::move(live), std::move(finished)))
            items.push_back(present(each, hardware));
          return reply(call, Json::map({{"items", items}}));
        });
  });
}

/// One that has not finished, for an editor of its workspace.
Result<const Job*> find_open(const Call& call, const control::State& state, store::Store& store,
                             std::string_view text) {
  const JobId id = WEIR_TRY(id_of(text));
  const auto live = state.jobs.find(id);
  const auto submission =
      live != state.jobs.end() ? live->second.submission : WEIR_TRY(store.find_submission(id.submission));
  if (!submission || submission->spec.type != JobType::Lease) return no_request(text);
  WEIR_TRY(authorize(call.caller, Right::edit(submission->spec.workspace)));
  if (live == state.jobs.end() || live->second.state == JobState::Stopping)
    return fail(ErrorCode::Conflict, "the GPU request {} has been released already", id);
  return &live->second;
}

Result<> check_waits(const Job& job) {
  if (job.is_waiting()) return {};
  return fail(ErrorCode::Conflict, "the GPU request {} has its GPUs already; it can be released", job.id);
}

Result<> cancel(Call& call) {
  return call.write(
      [request = WEIR_TRY(body_of<OfRequest>(call))](Call& call, control::Controller& controller,
                                                     store::Store& store) -> Result<Call::Reader> {
        const Job& job = *WEIR_TRY(find_open(call, controller.state(), store, request.id));
        WEIR_TRY(check_waits(job));
        controller.cancel(call.actor(), job.id);
        return then_reply();
      });
}

Result<> change(Call& call) {
  return call.write([request = WEIR_TRY(body_of<Change>(call))](Call& call, control::Controller& controller,
                                                                store::Store& store) -> Result<Call::Reader> {
    const Job& job = *WEIR_TRY(find_open(call, controller.state(), store, request.id));
    if (request.priority) WEIR_TRY(check_waits(job));
    if (request.releases && job.is_waiting())
      return fail(ErrorCode::Conflict, "the GPU request {} has no GPUs to release yet; it can be cancelled",
                  job.id);
    const JobId id = job.id;
    WEIR_TRY(
        controller.update(call.actor(), id, {.priority = request.priority, .display_name = request.name}));
    if (request.releases) WEIR_TRY(controller.release(call.actor(), id));
    return then_reply();
  });
}

}  // namespace

void add_request_routes(Routes& routes) {
  routes.push_back(route("POST", "/gpr", Gate::User, create));
  routes.push_back(route("POST", "/gpr/waittime", Gate::User, estimate));
  routes.push_back(route("PUT", "/gpr", Gate::User, change));
  routes.push_back(route("DELETE", "/gpr", Gate::User, cancel));
  routes.push_back(route("GET", "/gpr", Gate::User, get, {{"gprId"}}));
  routes.push_back(route("GET", "/gpr/list", Gate::User, list, {{"sliceName"}}));
}

}  // namespace weir::api::egs
