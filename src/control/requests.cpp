#include "control/requests.hpp"

#include "control/defaults.hpp"
#include "control/engine_fit.hpp"
#include "control/jobs.hpp"
#include "control/lookup.hpp"
#include "control/policies.hpp"
#include "control/secrets.hpp"
#include "model/text.hpp"
#include "schedule/feasibility.hpp"

namespace weir::control {
namespace {

/// They are all in memory, and all loaded at each start.
constexpr std::size_t kMostUnfinishedJobs = 1'000'000;

constexpr std::string_view kChangedBy = "changed by ";

/// The store has not seen what was accepted since the last commit.
std::shared_ptr<const Submission> uncommitted_with_key(const State& state, std::string_view user,
                                                       std::string_view key) {
  const auto& fresh = state.journal.changes.submissions;
  const auto found = std::ranges::find_if(fresh, [&](const auto& submission) {
    return submission->user == user && submission->spec.idempotency_key == key;
  });
  return found == fresh.end() ? nullptr : *found;
}

Result<> check_reapplied(const JobRequest& request) {
  if (!request.earlier) {
    return fail_at("metadata.name",
                   "there is no job {}; Weir gives a job its name, so leave this out to submit one, and use "
                   "spec.displayName for a name of your own",
                   in_quotes(request.metadata.name));
  }
  const Submission& earlier = *request.earlier;
  JobSpec spec = request.spec;
  // Those who may not see a job's variables get it without them.
  if (spec.env.empty()) spec.env = earlier.spec.env;
  if (spec == earlier.spec && request.metadata.says_the_same({.description = earlier.description,
                                                              .labels = earlier.labels,
                                                              .annotations = earlier.annotations})) {
    return {};
  }
  return fail_at("spec",
                 "apply cannot change job {}; use `weir update` for its priority, name or pool, or leave out "
                 "metadata.name to submit a new one",
                 request.metadata.name);
}

Result<> check_repeated(JobSpec spec, const Submission& earlier) {
  // What Weir filled in or capped, or someone has changed since, does not make it another request.
  const auto forgive_in = [&](auto& record, const auto& was, const std::string& field, auto member,
                              bool is_open) {
    const auto origin = earlier.origins.find(field);
    if (origin == earlier.origins.end()) return;
    const bool is_left_out = record.*member == std::decay_t<decltype(record)>{}.*member;
    if (is_open || is_left_out || origin->second.contains(" by ")) record.*member = was.*member;
  };
  const auto forgive = [&](const std::string& field, auto member, bool is_open = false) {
    forgive_in(spec, earlier.spec, field, member, is_open);
  };
  auto forgive_gpus = [&](std::string_view name, auto member, auto&&...) {
    forgive_in(spec.gpus, earlier.spec.gpus, fmt::format("gpus.{}", name), member, false);
  };
  auto forgive_any = [&](std::string_view name, auto member, auto&&...) {
    forgive(std::string(name), member);
  };
  forgive("timeLimit", &JobSpec::time_limit, !spec.limit());
  forgive("grace", &JobSpec::grace, spec.grace > earlier.spec.grace);
  GpuRequest::describe(forgive_gpus);
  JobSpec::describe(forgive_any);

  if (complete(spec) && spec == earlier.spec) return {};
  return fail(ErrorCode::Conflict,
              "the idempotency key {} already made job {}, from a different request; use a new key",
              in_quotes(spec.idempotency_key), earlier.id);
}

Result<> check_priority_cap(const Configuration& configuration, const JobSpec& spec) {
  const std::optional<int>& most = configuration.workspaces.at(spec.workspace).spec.max_priority;
  if (!most || spec.priority <= most) return {};
  return fail_at("spec.priority", "workspace {} has a maxPriority of {}", spec.workspace, *most);
}

/// What the pool's operator allows, whatever its nodes are.
Result<> check_allowed(const JobSpec& spec, const Pool& pool) {
  const std::string& name = pool.metadata.name;
  if (pool.spec.node_groups.empty() && !pool.spec.engine)
    return fail_at("spec.pool", "pool {} lists no node group and has no engine, so it runs nothing", name);
  if (!spec.node_group.empty() && std::ranges::count(pool.spec.node_groups, spec.node_group) == 0) {
    return fail_at("spec.nodeGroup", "pool {} has no group {}, only {}", name, in_quotes(spec.node_group),
                   join_some(pool.spec.node_groups));
  }
  for (const Mount& mount : spec.mounts) {
    if (pool.spec.engine) break;
    if (pool.spec.container && allows(*pool.spec.container, mount)) continue;
    return fail_at(
        "spec.mounts",
        "pool {} does not allow {}; an admin lists what may be mounted in its container.allowedMounts", name,
        mount);
  }
  return {};
}

/// Says where a value came from, if the job's author did not write it.
Failure with_origin(const Origins& origins, Error error) {
  const auto origin = origins.find(error.field.substr(error.field.find('.') + 1));
  if (origin != origins.end() && origin->second.starts_with("template"))
    error.message += fmt::format(" (the value is from {})", origin->second);
  return Failure(std::move(error));
}

Result<> check_dependency(const State& state, const JobRequest& request, JobId id) {
  const auto stored = request.stored_dependencies.find(id);
  bool exists = stored != request.stored_dependencies.end() || !jobs_under(state, id).empty();
  std::optional<JobId> unsuccessful =
      stored == request.stored_dependencies.end() ? std::nullopt : stored->second;
  // The store has not seen what finished since the last commit.
  for (const Job& job : state.journal.changes.jobs) {
    if (job.id < id || job.id > last_under(id)) continue;
    exists = true;
    if (job.state != JobState::Succeeded) unsuccessful = job.id;
  }
  if (!exists) return fail_at("spec.afterOk", "there is no job {}", id);
  if (unsuccessful)
    return fail_at("spec.afterOk", "job {} did not succeed, so this one would never run", *unsuccessful);
  return {};
}

Result<> resolve_new(const State& state, const Configuration& configuration, std::string_view user,
                     JobRequest& request) {
  JobSpec& spec = request.spec;
  const auto owner = configuration.users.find(user);
  if (owner == configuration.users.end() || owner->second.spec.unix_account.empty()) {
    return fail(
        ErrorCode::Forbidden,
        "user {} has no Unix account to run jobs as; an admin sets one in the user's spec.unixAccount", user);
  }
  const Workspace& workspace =
      *WEIR_TRY(find_named(configuration.workspaces, spec.workspace, "spec.workspace"));
  if (!request.replica)
    WEIR_TRY(apply_template(configuration, workspace, request.stated, spec, request.origins));
  if (spec.type == JobType::Lease && spec.preemptible && !request.stated.contains("preemptible") &&
      request.origins.try_emplace("preemptible", "the default for a lease").second)
    spec.preemptible = false;
  WEIR_TRY(complete(spec));
  if (spec.pool.empty())
    std::tie(spec.pool, request.origins["pool"]) = WEIR_TRY(default_pool(configuration, workspace, spec));
  const Pool& pool = *WEIR_TRY(find_named(configuration.pools, spec.pool, "spec.pool"));
  WEIR_TRY(check_user_for_engine(state, owner->second, pool));
  if (request.replica) WEIR_TRY(check_replica_for(*request.replica, pool));
  adapt_priority(spec, request.origins, pool, workspace);
  // A time limit would restart a replica for no reason, but a pool's maximum holds for all.
  if (request.replica) spec.time_limit = Timeout{};
  adapt_times(spec, request.origins, pool, workspace);
  if (spec.type == JobType::Lease && !spec.limit())
    return fail_at("spec.timeLimit", "a lease must end; `weir extend` moves that later");
  if (request.upload_size > pool.spec.max_upload_size) {
    return fail_at("spec.upload",
                   "it is {}, and pool {} has a maxUploadSize of {}; add large files to .gitignore",
                   rounded(request.upload_size), spec.pool, pool.spec.max_upload_size);
  }
  for (const JobId id : spec.after_ok) WEIR_TRY(check_dependency(state, request, id));
  WEIR_TRY(check_secrets(state, std::string(user), spec.workspace, spec.secrets));
  WEIR_TRY(check_priority_cap(configuration, spec));
  return check_against(state, configuration, spec, pool);
}

}  // namespace

Result<> resolve(const State& state, const Configuration& configuration, std::string_view user,
                 JobRequest& request) {
  if (!request.metadata.name.empty()) return check_reapplied(request);
  const std::string& key = request.spec.idempotency_key;
  if (!key.empty() && !request.earlier) request.earlier = uncommitted_with_key(state, user, key);
  if (request.earlier) return check_repeated(request.spec, *request.earlier);
  if (state.jobs.size() + request.spec.job_count() > kMostUnfinishedJobs) {
    return fail(ErrorCode::TooLarge,
                "at most {} jobs may be unfinished at once; wait for some, or cancel them",
                kMostUnfinishedJobs);
  }
  if (Result<> resolved = resolve_new(state, configuration, user, request); !resolved)
    return with_origin(request.origins, std::move(resolved).error());
  return request.replica ? Result<>() : check_room(state, configuration, request.spec.workspace, 1);
}

Result<> check_room(const State& state, const Configuration& configuration, const std::string& workspace,
                    int requests) {
  const std::optional<int>& most = configuration.workspaces.at(workspace).spec.max_requests;
  const auto unfinished = state.requests.find(workspace);
  if (!most || requests + (unfinished == state.requests.end() ? 0 : unfinished->second) <= *most) return {};
  return fail(
      ErrorCode::Conflict,
      "workspace {} may have {} unfinished, by its maxRequests; wait for one, or cancel or release it",
      workspace, counted(*most, "request"));
}

Result<> check_time_limit(const Configuration& configuration, const JobSpec& spec) {
  if (const auto& longest = configuration.pools.at(spec.pool).spec.max_time_limit.length;
      longest && spec.limit() > longest)
    return fail_at("spec.timeLimit", "pool {} has a maxTimeLimit of {}; ask for less, or use another pool",
                   spec.pool, *longest);
  if (const auto& longest = configuration.workspaces.at(spec.workspace).spec.max_time_limit;
      longest && spec.limit() > longest)
    return fail_at("spec.timeLimit", "workspace {} has a maxTimeLimit of {}; ask for less", spec.workspace,
                   *longest);
  return {};
}

Result<> check_against(const State& state, const Configuration& configuration, const JobSpec& spec,
                       const Pool& pool) {
  const std::string& name = pool.metadata.name;
  if (const WorkspaceSpec& workspace = configuration.workspaces.at(spec.workspace).spec;
      !workspace.may_use(name))
    return fail_at("spec.pool", "workspace {} may use only the pools {}", spec.workspace,
                   join_some(workspace.pools));
  WEIR_TRY(check_time_limit(configuration, spec));
  WEIR_TRY(check_allowed(spec, pool));
  const Request request = spec.request();
  WEIR_TRY(schedule::check_limits(request, name, spec.workspace,
                                  configuration.workspaces.at(spec.workspace).spec));
  if (pool.spec.engine) return check_for_engine(state, configuration, spec, pool);
  schedule::PoolPolicy policy = policy_of(configuration, pool);
  const auto& kinds = state.scheduler.board().cluster.kinds();
  WEIR_TRY(schedule::check_feasible(request, policy, kinds));
  if (!spec.burst_after.value_or(pool.spec.burst_after).length) {
    std::erase_if(policy.groups, [](const schedule::GroupPolicy& group) { return group.rented; });
    if (!schedule::check_feasible(request, policy, kinds)) {
      return fail_at(
          "spec.burstAfter",
          "only rented nodes of pool {} could run it, and with a burstAfter of never it may use none", name);
    }
  }
  return {};
}

Result<Submission> updated(const State& state, std::string_view actor, Submission submission,
                           const JobUpdate& update) {
  JobSpec& spec = submission.spec;
  const auto change = [&](const std::string& field, auto& value, const auto& wanted) {
    if (!wanted || value == *wanted) return false;
    value = *wanted;  // NOLINT(bugprone-optional-value-conversion): not every field is optional.
    submission.origins[field] = fmt::format("{}{}", kChangedBy, actor);
    return true;
  };
  if (change("priority", spec.priority, update.priority))
    WEIR_TRY(check_priority_cap(state.configuration, spec));
  change("displayName", spec.display_name, update.display_name);
  change("maxCost", spec.max_cost, update.max_cost);
  if (change("burstAfter", spec.burst_after, update.burst_after) && !update.pool)
    WEIR_TRY(check_against(state, state.configuration, spec, state.configuration.pools.at(spec.pool)));
  if (change("pool", spec.pool, update.pool)) {
    const Pool& pool = *WEIR_TRY(find_named(state.configuration.pools, spec.pool, "spec.pool"));
    // A limit that was the old pool's is no request of the job's.
    if (const auto origin = submission.origins.find("timeLimit");
        origin != submission.origins.end() && is_default(origin->second)) {
      submission.origins.erase(origin);
      spec.time_limit.reset();
    }
    adapt_times(spec, submission.origins, pool, state.configuration.workspaces.at(spec.workspace));
    WEIR_TRY(check_against(state, state.configuration, spec, pool));
  }
  WEIR_TRY(complete(spec));
  return submission;
}

}  // namespace weir::control
