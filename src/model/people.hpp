#pragma once

#include "model/budget.hpp"
#include "model/resource.hpp"

namespace weir {

struct Quota {
  std::string pool;
  int guaranteed_gpus = 0;
  std::optional<int> max_gpus;

  bool operator==(const Quota&) const = default;
  static void describe(auto& field) {
    field("pool", &Quota::pool, "The pool that it applies to.", Use::Required);
    field("guaranteedGpus", &Quota::guaranteed_gpus,
          "Of the pool's static nodes. Others may borrow them while they are idle, and are preempted to give "
          "them back.");
    field("maxGpus", &Quota::max_gpus, "The most that its jobs may hold in the pool, rented ones included.");
  }
};

struct WorkspaceSpec {
  static constexpr std::string_view kKind = "Workspace";

  std::string default_pool;
  std::string default_auxiliary_pool;
  int weight = 1;
  std::optional<int> max_gpus;
  std::vector<Quota> quotas;
  std::optional<Budget> budget;
  std::vector<std::string> templates;
  std::string default_template;
  std::optional<int> max_priority;
  std::optional<Duration> max_time_limit;
  std::optional<int> max_requests;
  std::vector<std::string> pools;

  bool may_use(std::string_view pool) const { return pools.empty() || std::ranges::count(pools, pool) > 0; }
  /// With no guarantee and no limit, if none is listed.
  Quota quota_in(std::string_view pool) const;
  bool operator==(const WorkspaceSpec&) const = default;
  static void describe(auto& field) {
    field("defaultPool", &WorkspaceSpec::default_pool,
          "For jobs that name no pool. Without it they go to the pool that is the defaultFor them, or else "
          "to the "
          "one called default.");
    field("defaultAuxiliaryPool", &WorkspaceSpec::default_auxiliary_pool,
          "Takes the place of defaultPool for jobs without a GPU.");
    field("pools", &WorkspaceSpec::pools, "The only ones that its jobs may use. Default: any.");
    field("weight", &WorkspaceSpec::weight,
          "Under fairShare, twice the weight is entitled to twice the use.");
    field("maxGpus", &WorkspaceSpec::max_gpus, "The most that its jobs may hold in all pools together.");
    field("quotas", &WorkspaceSpec::quotas, "Its guarantee and limit in each pool.");
    field("budget", &WorkspaceSpec::budget, "The most that it may spend on rented nodes.");
    field("templates", &WorkspaceSpec::templates, "The only ones that its jobs may name. Default: any.");
    field("defaultTemplate", &WorkspaceSpec::default_template, "For its jobs that name none.");
    field("maxPriority", &WorkspaceSpec::max_priority, "A job that asks for more is refused.");
    field("maxTimeLimit", &WorkspaceSpec::max_time_limit,
          "A job that asks for longer is refused, and one that has no limit gets this.");
    field("maxRequests", &WorkspaceSpec::max_requests,
          "The most commands and leases that it may have unfinished. An array counts as one.");
  }
};

/// Checks `spec` by itself.
Result<> complete(WorkspaceSpec& spec);

struct PoolUse {
  std::string pool;
  int guaranteed_gpus = 0;
  GpuAmount gpus_in_use;
  GpuAmount gpus_over_guarantee;
  std::int64_t recent_gpu_seconds = 0;

  static void describe(auto& field) {
    field("pool", &PoolUse::pool, "The pool's name.");
    field("guaranteedGpus", &PoolUse::guaranteed_gpus, "The workspace's guarantee there.");
    field("gpusInUse", &PoolUse::gpus_in_use, "Held by its jobs, or kept for them.");
    field("gpusOverGuarantee", &PoolUse::gpus_over_guarantee,
          "What it holds of static nodes beyond its guarantee. Workspaces within theirs may take this back.");
    field("recentGpuSeconds", &PoolUse::recent_gpu_seconds, "Its past use, decayed, as fairShare counts it.");
  }
};

struct WorkspaceStatus {
  static constexpr bool kPrintsEmptyFields = true;

  std::vector<std::string> members;
  GpuAmount gpus_in_use;
  int jobs_queued = 0;
  int jobs_running = 0;
  std::vector<PoolUse> pools;
  std::optional<BudgetStatus> budget;
  std::vector<std::string> not_acted_on;

  static void describe(auto& field) {
    field("members", &WorkspaceStatus::members, "The users who have a role here.");
    field("gpusInUse", &WorkspaceStatus::gpus_in_use, "Held by its jobs.");
    field("jobsQueued", &WorkspaceStatus::jobs_queued, "Its waiting jobs.");
    field("jobsRunning", &WorkspaceStatus::jobs_running, "Its jobs that are starting, running or stopping.");
    field("pools", &WorkspaceStatus::pools, "Those where it has a quota, or has run jobs.");
    field("budget", &WorkspaceStatus::budget, "Null if it has none.");
    field("notActedOn", &WorkspaceStatus::not_acted_on, kNotActedOnDoc);
  }
};

using Workspace = Declared<WorkspaceSpec>;
using WorkspaceResource = Resource<WorkspaceSpec, WorkspaceStatus>;

/// Each role may do all that the ones before it may.
enum class Role : std::uint8_t { Viewer, Editor };
constexpr auto names(Role /*tag*/) {
  return words("viewer", "editor");
}

struct Membership {
  std::string name;
  Role role = Role::Viewer;

  bool operator==(const Membership&) const = default;
  static void describe(auto& field) {
    field("name", &Membership::name, "The workspace.", Use::Required);
    field("role", &Membership::role,
          "A viewer sees its jobs, logs and cost. An editor also submits and cancels jobs.", Use::Required);
  }
};

struct UserSpec {
  static constexpr std::string_view kKind = "User";

  bool admin = false;
  std::string unix_account;
  std::vector<Membership> workspaces;
  int weight = 1;
  std::optional<std::int64_t> uid;
  std::optional<std::int64_t> gid;

  std::optional<Role> role_in(std::string_view workspace) const;
  bool operator==(const UserSpec&) const = default;
  static void describe(auto& field) {
    field("admin", &UserSpec::admin, "An admin may do everything, in every workspace.");
    field(
        "unixAccount", &UserSpec::unix_account,
        "The account that this user's jobs run as. It must exist on static nodes. Without it the user cannot "
        "run jobs.");
    field("uid", &UserSpec::uid,
          "What a cloud's node creates the account with. Default: its number on the server's machine.");
    field("gid", &UserSpec::gid, "The same for its primary group.");
    field("workspaces", &UserSpec::workspaces, "The user's roles.");
    field("weight", &UserSpec::weight, "Under fairShare, against the other users of a workspace.");
  }
};

/// Checks `spec` by itself.
Result<> complete(UserSpec& spec);

struct UserStatus {
  static constexpr bool kPrintsEmptyFields = true;

  int keys = 0;

  static void describe(auto& field) {
    field("keys", &UserStatus::keys, "How many keys of this user are valid.");
  }
};

/// What the attempts that have ended say of one user's work in one workspace and pool.
struct Usage {
  std::string pool;
  std::string workspace;
  std::string user;
  /// GPUs times time, decayed up to `as_of`.
  std::int64_t gpu_milliseconds = 0;
  Time as_of;
  /// A moving average over the jobs that ran to their own end.
  std::optional<Duration> typical_run;

  std::string name() const { return fmt::format("{}/{}/{}", pool, workspace, user); }
  static void describe(auto& field) {
    field("pool", &Usage::pool);
    field("workspace", &Usage::workspace);
    field("user", &Usage::user);
    field("gpuMilliseconds", &Usage::gpu_milliseconds);
    field("asOf", &Usage::as_of);
    field("typicalRun", &Usage::typical_run);
  }
};

using User = Declared<UserSpec>;
using UserResource = Resource<UserSpec, UserStatus>;

}  // namespace weir
