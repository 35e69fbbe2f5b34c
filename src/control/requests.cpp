#include "control/requests.hpp"

#include "control/jobs.hpp"
#include "control/lookup.hpp"
#include "control/policies.hpp"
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
  if (spec == earlier.spec && request.metadata.labels == earlier.labels &&
      request.metadata.description == earlier.description) {
    return {};
  }
  return fail_at("spec",
                 "apply cannot change job {}; use `weir update` for its priority, name or pool, or leave out "
                 "metadata.name to submit a new one",
                 request.metadata.name);
}

Result<> check_repeated(JobSpec spec, const Submission& earlier) {
  // What Weir filled in or capped, or someone has changed since, does not make it another request.
  const auto forgive = [&](const std::string& field, auto member, bool is_open) {
    const auto origin = earlier.origins.find(field);
    if (origin != earlier.origins.end() && (is_open || origin->second.starts_with(kChangedBy)))
      spec.*member = earlier.spec.*member;
  };
  forgive("pool", &JobSpec::pool, spec.pool.empty());
  forgive("priority", &JobSpec::priority, !spec.priority);
  forgive("displayName", &JobSpec::display_name, false);
  forgive("burstAfter", &JobSpec::burst_after, false);
  forgive("maxCost", &JobSpec::max_cost, false);
  forgive("timeLimit", &JobSpec::time_limit, !spec.limit());
  forgive("grace", &JobSpec::grace, spec.grace > earlier.spec.grace);

  if (spec == earlier.spec) return {};
  return fail(ErrorCode::Conflict,
              "the idempotency key {} already made job {}, from a different request; use a new key",
              in_quotes(spec.idempotency_key), earlier.id);
}

/// The pool for a job that names none, and where that came from.
Result<std::pair<std::string, std::string>> default_pool(const Configuration& configuration,
                                                         const Workspace& workspace, bool is_auxiliary) {
  const std::string& name = workspace.metadata.name;
  if (is_auxiliary && !workspace.spec.default_auxiliary_pool.empty())
    return std::pair(workspace.spec.default_auxiliary_pool,
                     fmt::format("the defaultAuxiliaryPool of workspace {}", name));
  if (!workspace.spec.default_pool.empty())
    return std::pair(workspace.spec.default_pool, fmt::format("the defaultPool of workspace {}", name));
  for (const auto& [pool_name, pool] : configuration.pools) {
    if (std::ranges::count(pool.spec.default_for, is_auxiliary ? JobClass::Auxiliary : JobClass::Gpu) > 0)
      return std::pair(pool_name, fmt::format("the defaultFor of pool {}", pool_name));
  }
  if (configuration.pools.contains(kDefaultName))
    return std::pair(std::string(kDefaultName), std::string("the pool called default"));
  return fail_at("spec.pool", "name a pool: the workspace {} has no defaultPool, and none is called default",
                 name);
}

/// Fills in the time limit, and caps the grace.
void adapt_times(JobSpec& spec, std::map<std::string, std::string>& origins, const Pool& pool) {
  const auto from = [&](std::string_view field) {
    return fmt::format("the {} of pool {}", field, pool.metadata.name);
  };
  if (!spec.time_limit && pool.spec.default_time_limit.length) {
    spec.time_limit = pool.spec.default_time_limit;
    origins["timeLimit"] = from("defaultTimeLimit");
  } else if (!spec.limit() && pool.spec.max_time_limit.length) {
    spec.time_limit = pool.spec.max_time_limit;
    origins["timeLimit"] = from("maxTimeLimit");
  }
  if (spec.grace > pool.spec.scheduler.grace_period) {
    spec.grace = pool.spec.scheduler.grace_period;
    origins["grace"] = from("gracePeriod");
  }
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
  if (spec.pool.empty())
    std::tie(spec.pool, request.origins["pool"]) =
        WEIR_TRY(default_pool(configuration, workspace, spec.request().is_auxiliary()));
  const Pool& pool = *WEIR_TRY(find_named(configuration.pools, spec.pool, "spec.pool"));
  if (!spec.priority) {
    spec.priority = pool.spec.default_priority;
    request.origins["priority"] = "the defaultPriority of pool " + spec.pool;
  }
  adapt_times(spec, request.origins, pool);
  for (const JobId id : spec.after_ok) WEIR_TRY(check_dependency(state, request, id));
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
  return resolve_new(state, configuration, user, request);
}

Result<> check_against(const State& state, const Configuration& configuration, const JobSpec& spec,
                       const Pool& pool) {
  const std::string& name = pool.metadata.name;
  if (const auto& longest = pool.spec.max_time_limit.length; longest && spec.limit() > longest)
    return fail_at("spec.timeLimit", "pool {} has a maxTimeLimit of {}; ask for less, or use another pool",
                   name, *longest);
  const Request request = spec.request();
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
  return schedule::check_limits(request, name, spec.workspace,
                                configuration.workspaces.at(spec.workspace).spec);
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
  change("priority", spec.priority, update.priority);
  change("displayName", spec.display_name, update.display_name);
  change("maxCost", spec.max_cost, update.max_cost);
  if (change("burstAfter", spec.burst_after, update.burst_after) && !update.pool)
    WEIR_TRY(check_against(state, state.configuration, spec, state.configuration.pools.at(spec.pool)));
  if (change("pool", spec.pool, update.pool)) {
    const Pool& pool = *WEIR_TRY(find_named(state.configuration.pools, spec.pool, "spec.pool"));
    // A limit that was the old pool's is no request of the job's.
    if (submission.origins.erase("timeLimit") > 0) spec.time_limit.reset();
    adapt_times(spec, submission.origins, pool);
    WEIR_TRY(check_against(state, state.configuration, spec, pool));
  }
  WEIR_TRY(complete(spec));
  return submission;
}

}  // namespace weir::control
