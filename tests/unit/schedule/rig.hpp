#pragma once

#include <gmock/gmock.h>

#include "schedule/scheduler.hpp"

namespace weir::schedule {

Shape shape_of(int gpus, std::string model = "h100");

/// A job, in the fewest words.
struct Ask {
  double gpus = 1;
  int nodes = 1;
  int total = 0;
  int priority = kDefaultPriority;
  std::string team = "a";
  std::string user = "u";
  std::string pool = "main";
  bool preemptible = true;
  std::optional<Duration> limit;
  /// For `play`, which otherwise ends it at its limit, or never. The scheduler is not told.
  std::optional<Duration> runs_for;
  std::optional<Cpus> cpus;
  std::string model;
  Labels selector;
  std::optional<ArrayLimit> array;

  Terms terms() const;
};

/// A scheduler and a clock. The pool "main" lists the groups "owned" and "cloud", goes by priority and fits
/// best. The pool "other" lists only the first. Nodes and jobs are numbered from 1.
class Rig {
 public:
  static constexpr Time kStart{1000 * 24h};

  Rig();

  /// Changes to these take effect at the next submission or pass.
  PoolPolicy& pool(const std::string& name = "main");
  WorkspaceSpec& team(const std::string& name);
  void guarantee(const std::string& name, int gpus) {
    team(name).quotas = {{.pool = "main", .guaranteed_gpus = gpus}};
  }
  void weigh_user(const std::string& name, int weight);
  Prospects prospects;

  void add_nodes(std::initializer_list<int> gpus, const std::string& group = "owned");
  void put_node(int id, const Shape& shape, const std::string& group = "owned", bool accepting = true);

  int submit(const Ask& ask, int copies = 1);
  /// A job that runs on this node from now on.
  int run_on(int node, const Ask& ask);

  /// "3 on 1" for a start, "3 on 1+2" for a gang's, and "2 for 3" for a preemption.
  std::vector<std::string> pass();
  /// A job that was preempted goes back to the queue.
  void end(int job);
  void wait(Duration time);
  /// Passes and ends, each when it is due. A victim takes all of its grace. `after_pass` sees every state.
  void play(Duration time, const std::function<void()>& after_pass = {});

  Time now() const { return board().now; }
  const Board& board() const { return scheduler.board(); }
  const Tenant* tenant(int job) const { return board().cluster.find_tenant({{job}}); }
  bool runs(int job) const { return tenant(job) != nullptr && tenant(job)->stage == Stage::Running; }
  Wait wait_of(int job) const;
  WaitReason reason_of(int job) const { return wait_of(job).reason; }
  /// After how long the job first started.
  std::optional<Duration> started_after(int job) const;

  Scheduler scheduler{kStart};
  std::vector<Stop> stops;

 private:
  void configure();

  Policies policies_;
  bool has_changed_ = true;
  int last_node_ = 0;
  std::vector<Ask> asks_;
  std::map<int, Time> first_starts_;
  std::map<int, Ground> victims_;
};

class Scheduling : public testing::Test, public Rig {};

}  // namespace weir::schedule
