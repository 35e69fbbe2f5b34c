#pragma once

// What each workspace and user holds in each pool, has used there, and is entitled to.
//
// A guarantee is a number of the GPUs of the pool's static nodes. Anything may be used by a job that can be
// preempted. Jobs that cannot are *pinned*: beyond their own workspace's guarantee they may, all together,
// hold only what is guaranteed to nobody.

#include <functional>

#include "schedule/mix.hpp"
#include "schedule/policy.hpp"
#include "schedule/ticket.hpp"

namespace weir::schedule {

/// GPUs times time, in milliseconds, where what lies a half-life back counts half.
class Meter {
 public:
  double read(Time now, Duration half_life) const;
  void add(double amount, Time now, Duration half_life);
  /// From now on, this many more GPUs are in use.
  void change_rate(double gpus, Time now, Duration half_life);
  double rate() const { return rate_; }

 private:
  double value_ = 0;
  double rate_ = 0;
  Time at_;
  /// Each lane of a workspace reads its meter, at the same moment.
  mutable std::optional<std::pair<Time, double>> last_reading_;
};

struct PoolShare {
  PoolPolicy policy;
  Mix mix;
  /// To all workspaces together.
  GpuAmount guaranteed;
  /// What pinned jobs hold beyond their workspaces' guarantees.
  GpuAmount pinned_over;
  /// As of the last pass: the GPUs of its static nodes that take jobs, and the lowest priority that could be
  /// preempted.
  GpuAmount capacity;
  int lowest_priority = kHighestPriority;
  /// Counts the starts that took a workspace with a guarantee further beyond it, and so made its jobs easier
  /// to preempt.
  std::int64_t borrowings = 0;
};

/// A workspace, in all pools together.
struct TeamTotal {
  int weight = 1;
  std::optional<GpuAmount> limit;
  GpuAmount held;
};

/// A workspace in one pool.
struct TeamShare {
  PoolShare* pool;
  TeamTotal* total;
  GpuAmount guarantee;
  std::optional<GpuAmount> limit;
  /// By jobs in any stage.
  GpuAmount held;
  /// On static nodes, by jobs that are not leaving; and how much of that by jobs that refuse preemption.
  GpuAmount owned;
  GpuAmount unpreemptible;
  Meter use;

  /// Whether its jobs have other rights than those of any other workspace.
  bool is_special() const { return pool->guaranteed > GpuAmount() || limit || total->limit; }
  GpuAmount pinned() const { return pool->policy.scheduler.preemption ? unpreemptible : owned; }
  bool guarantees(GpuAmount more) const { return more > GpuAmount() && owned + more <= guarantee; }
  /// Whether a pinned job may take this much of the static nodes.
  bool may_pin(GpuAmount more) const;
  /// Whether this much more stays within both of its limits.
  bool allows(GpuAmount more) const {
    return more == GpuAmount() ||
           ((!limit || held + more <= *limit) && (!total->limit || total->held + more <= *total->limit));
  }
};

/// A user in one workspace and pool.
struct UserShare {
  TeamShare* team;
  int weight = 1;
  Meter use;
  /// What outlives the server. Attempts that still run are not in it.
  Usage past;
  /// The number of the user's latest start in this pool.
  std::int64_t* turn;
};

/// What a tenancy adds to the counts.
struct Holding {
  GpuAmount all;
  GpuAmount owned;
  bool preemptible = true;
};

/// The shares point at each other, so this can be moved but not copied. They stay where they are.
class Shares {
 public:
  /// By pool and user.
  using Turns = std::map<std::pair<std::string, std::string>, std::int64_t>;

  Shares() = default;
  Shares(Shares&&) = default;
  Shares& operator=(Shares&&) = default;

  /// Forgets the pools that are not there any more. No job may be in one.
  void configure(Policies policies);
  const Policies& policies() const { return policies_; }

  /// The pool must exist.
  UserShare& of(const std::string& pool, const std::string& workspace, const std::string& user);
  UserShare& of(const Terms& terms) { return of(terms.pool, terms.workspace, terms.user); }
  const TeamShare* find_team(const std::string& pool, const std::string& workspace) const;
  ByName<PoolShare>& pools() { return pools_; }
  const ByName<PoolShare>& pools() const { return pools_; }

  /// `sign` is 1 or -1.
  static void count(TeamShare& team, const Holding& holding, int sign);

  /// Takes up an attempt that has held `gpus` during `so_far`, which ends now.
  void start_meters(UserShare& share, GpuAmount gpus, Period so_far);
  static void stop_meters(UserShare& share, GpuAmount gpus, Period whole);
  static void learn_run_time(UserShare& share, Duration ran);

  void recall(const Usage& usage);
  /// Drops the past of the users' shares that `is_gone` picks, which must have no job, and returns their
  /// names.
  std::vector<std::string> forget(const std::function<bool(const Usage&)>& is_gone);
  std::vector<Usage> usages() const;
  const Turns& turns() const { return turns_; }
  void recall(const Turns& turns);

 private:
  using TeamKey = std::pair<std::string, std::string>;

  void apply_policy(const TeamKey& key, TeamShare& team);
  int weight_of(const std::string& user) const;

  Policies policies_;
  ByName<PoolShare> pools_;
  ByName<TeamTotal> totals_;
  std::map<TeamKey, TeamShare> teams_;
  std::map<std::tuple<std::string, std::string, std::string>, UserShare, std::less<>> users_;
  Turns turns_;
  std::int64_t last_turn_ = 0;
};

inline double as_number(GpuAmount gpus) {
  return static_cast<double>(gpus.units()) / static_cast<double>(kWholeGpu.units());
}

}  // namespace weir::schedule
