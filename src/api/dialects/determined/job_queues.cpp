#include "api/dialects/determined/conventions.hpp"
#include "control/lookup.hpp"
#include "control/views.hpp"
#include "model/determined_priority.hpp"
#include "model/text.hpp"

namespace weir::api::determined {
namespace {

constexpr auto kStates =
    words("STATE_UNSPECIFIED", "STATE_QUEUED", "STATE_SCHEDULED", "STATE_SCHEDULED_BACKFILLED");

std::string_view state_of(const Job& job) {
  if (job.is_waiting()) return kStates[1];
  return job.attempts.back().passed.empty() ? kStates[2] : kStates[3];
}

std::string name_of(const Job& job) {
  const JobSpec& spec = job.spec();
  return spec.display_name.empty() ? fmt::format("{} {}", spec.type, job.id) : spec.display_name;
}

int priority_of(const Job& job) {
  return priority_for_determined(job.spec().priority.value_or(kDefaultPriority));
}

int slots_wanted(const Job& job) {
  return devices_of(job.spec().request().most_gpus());
}

struct Placed {
  const Job* job;
  /// Of any workspace, and with those that run.
  std::int64_t ahead;
};

Json present(const control::State& state, const Placed& placed) {
  const Job& job = *placed.job;
  const JobSpec& spec = job.spec();
  const control::Configuration& configuration = state.configuration;
  const std::string_view type = spec.type == JobType::Lease ? "TYPE_SHELL" : "TYPE_COMMAND";
  // Under fair share the order changes by itself, and Determined gives no place.
  const bool has_place = configuration.pools.at(spec.pool).spec.scheduler.type != QueueOrder::FairShare;
  const Workspace& workspace = configuration.workspaces.at(spec.workspace);
  return Json::map(
      {{"jobId", job.id},
       {"entityId", job.id},
       {"name", name_of(job)},
       {"type", job.submission->replica ? "TYPE_GENERIC" : type},
       {"username", job.submission->user},
       {"userId", number_of(configuration.users.at(job.submission->user).metadata)},
       {"workspaceId", number_of(workspace.metadata)},
       {"resourcePool", spec.pool},
       {"submissionTime", job.submission->submitted_at},
       {"isPreemptible", spec.preemptible},
       {"requestedSlots", slots_wanted(job)},
       {"allocatedSlots", job.is_waiting() ? 0 : devices_of(job.attempts.back().gpus())},
       {"priority", priority_of(job)},
       {"weight", workspace.spec.weight},
       {"progress", 0},
       {"summary", Json::map({{"state", state_of(job)}, {"jobsAhead", has_place ? placed.ahead : -1}})}});
}

/// Those that run, most urgent first, and then those that wait, in the order in which they will start.
Result<std::vector<Placed>> queue_for(const Call& call, const control::State& state) {
  std::string pool(call.request.query.find("resourcePool").value_or(""));
  if (pool.empty()) pool = default_pool(state, JobClass::Gpu);
  WEIR_TRY(control::find_named(state.configuration.pools, pool));
  std::set<std::string_view> states;
  for (const auto& [name, value] : call.request.query.parameters) {
    if (name == "states" && WEIR_TRY(choose(value, kStates)) > 0) states.insert(value);
  }
  std::vector<const Job*> jobs;
  for (const auto& [job, position] : control::queue_of(state)) {
    if (job->spec().pool == pool) jobs.push_back(job);
  }
  const auto first_waiting = std::ranges::find_if(jobs, &Job::is_waiting);
  std::ranges::stable_sort(jobs.begin(), first_waiting, std::greater(),
                           [](const Job* job) { return job->spec().priority; });

  std::vector<Placed> queue;
  for (std::int64_t ahead = 0; const Job* job : jobs) {
    if (may(call.caller, Right::view(job->spec().workspace)) &&
        (states.empty() || states.contains(state_of(*job))))
      queue.push_back({.job = job, .ahead = ahead});
    ++ahead;
  }
  if (WEIR_TRY(is_descending(call))) std::ranges::reverse(queue);
  return queue;
}

template <int Version>
Result<> list(Call& call) {
  return call.read([](Call& call, const control::State& state) -> Result<> {
    const std::vector<Placed> queue = WEIR_TRY(queue_for(call, state));
    const Page page = WEIR_TRY(page_of(call, queue.size(), Version == 1 ? 0 : 100));
    std::vector<Json> jobs;
    for (const Placed& each : page.of(queue))
      jobs.push_back(Version == 1 ? present(state, each) : Json::map({{"full", present(state, each)}}));
    return reply(call, Json::map({{"jobs", jobs}, {"pagination", page.pagination}}));
  });
}

Json task_of(const Job& job) {
  std::vector<Json> resources;
  for (const Rank& rank : job.is_waiting() ? std::span<const Rank>() : job.attempts.back().ranks) {
    std::vector<Json> devices;
    for (const int index : rank.gpus) devices.push_back(Json::map({{"id", index}}));
    resources.push_back(
        Json::map({{"resourcesId", container_id(job.id, rank.node_name)},
                   {"containerId", container_id(job.id, rank.node_name)},
                   {"allocationId", job.id},
                   {"agentDevices", Json::map({{rank.node_name, Json::map({{"devices", devices}})}})}}));
  }
  return Json::map({{"taskId", job.id},
                    {"allocationId", job.id},
                    {"name", name_of(job)},
                    {"registeredTime", job.submission->submitted_at},
                    {"resourcePool", job.spec().pool},
                    {"slotsNeeded", slots_wanted(job)},
                    {"priority", priority_of(job)},
                    // Priority comes first in every order of Weir's.
                    {"schedulerType", "priority"},
                    {"resources", resources}});
}

Result<> list_tasks(Call& call) {
  return call.read([](Call& call, const control::State& state) {
    std::vector<Job> jobs;
    for (const auto& [id, job] : state.jobs) {
      if (may(call.caller, Right::view(job.spec().workspace))) jobs.push_back(job);
    }
    return call.offload([jobs = std::move(jobs)](Call& call) {
      Json tasks = Json::map();
      for (const Job& job : jobs) tasks.add(to_text(job.id), task_of(job));
      return reply(call, Json::map({{"allocationIdToSummary", tasks}}));
    });
  });
}

struct QueueControl {
  std::string job;
  std::optional<int> priority;
  std::optional<std::string> pool;
  std::optional<std::string> weight;
  std::optional<std::string> ahead_of;
  std::optional<std::string> behind_of;

  static void describe(auto& field) {
    field("jobId", &QueueControl::job, "", Use::Required);
    field("priority", &QueueControl::priority);
    field("resourcePool", &QueueControl::pool);
    field("weight", &QueueControl::weight);
    field("aheadOf", &QueueControl::ahead_of);
    field("behindOf", &QueueControl::behind_of);
  }
};

struct QueueUpdate {
  std::vector<QueueControl> updates;

  static void describe(auto& field) { field("updates", &QueueUpdate::updates); }
};

Result<std::pair<JobId, JobUpdate>> change_for(const Call& call, const control::State& state,
                                               const QueueControl& given) {
  const Result<JobId> id = parse<JobId>(given.job);
  if (!id || control::jobs_under(state, *id).empty())
    return fail(ErrorCode::NotFound, "there is no job {} in the queue", in_quotes(given.job));
  const Submission& submission = *control::jobs_under(state, *id).front().second.submission;
  WEIR_TRY(authorize(call.caller, Right::edit(submission.spec.workspace)));
  if (given.weight)
    return fail_at("weight", "in Weir workspaces and users have weights, and jobs priorities");
  if (given.ahead_of || given.behind_of)
    return fail(ErrorCode::Invalid, "a job is moved by its priority alone");
  if (!given.priority && !given.pool) return fail(ErrorCode::Invalid, "give a priority or a resourcePool");
  JobUpdate update{.pool = given.pool};
  if (given.priority) update.priority = WEIR_TRY(priority_from_determined(*given.priority, "priority"));
  WEIR_TRY(control::updated(state, call.actor(), submission, update));
  return std::pair(*id, update);
}

/// Rights and values are checked for all before any is changed.
Result<> update(Call& call) {
  return call.write([request = WEIR_TRY(read_as<QueueUpdate>(WEIR_TRY(call.document())))](
                        Call& call, control::Controller& controller, store::Store&) -> Result<Call::Reader> {
    std::vector<std::pair<JobId, JobUpdate>> changes;
    for (const QueueControl& each : request.updates)
      changes.push_back(WEIR_TRY(change_for(call, controller.state(), each)));
    for (const auto& [id, change] : changes) WEIR_TRY(controller.update(call.actor(), id, change));
    return then_reply();
  });
}

}  // namespace

void add_job_queue_routes(Routes& routes) {
  const std::vector<QueryParameter> parameters{
      {"resourcePool"}, {"orderBy"}, {"offset"}, {"limit"}, {.name = "states", .may_repeat = true}};
  routes.push_back(route("GET", "/job-queues", Gate::User, list<1>, parameters));
  routes.push_back(route("GET", "/job-queues-v2", Gate::User, list<2>, parameters));
  routes.push_back(route("POST", "/job-queues", Gate::User, update));
  routes.push_back(route("GET", "/tasks", Gate::User, list_tasks));
}

}  // namespace weir::api::determined
