#pragma once

#include <deque>

#include "control/controller.hpp"
#include "replay/history.hpp"

namespace weir::replay {

/// The nodes of a replay, and the provider of those that are rented. It never fails or runs out, and it
/// answers at once.
class Fleet {
 public:
  explicit Fleet(Duration boot_time) : boot_time_(boot_time) {}

  /// Has a static group's `minNodes` nodes join.
  Result<> join(control::Controller& controller, const Declared<NodeGroupSpec>& group);

  Observation answer(const effect::ToProvider& request, Time now);

  std::optional<Time> next_boot() const;
  /// The greeting of a node that has booted by `now`, while there is one.
  std::optional<Observation> pop_booted(Time now);

  /// When a node was last launched or given back.
  Time changed_at() const { return changed_at_; }
  /// Every node that there has been. Those still rented count as gone at `end`.
  std::vector<NodeRecord> records(Time end) const;

 private:
  struct Boot {
    Time at;
    LaunchRequest request;
  };
  struct Rented {
    Instance instance;
    std::size_t record;
  };

  observation::AgentHello greeting(const std::string& name, const std::string& group,
                                   const InstanceType& type);
  Instance create(const LaunchRequest& request, Time now);
  std::optional<Instance> find(const std::string& id) const;
  std::optional<Instance> terminate(const std::string& id, Time now);
  std::vector<Instance> list() const;

  Duration boot_time_;
  std::vector<NodeRecord> nodes_;
  /// By the instance's id, which is its launch token.
  ByName<Rented> rented_;
  std::deque<Boot> booting_;
  ConnectionId last_connection_;
  Time changed_at_ = Time::min();
};

}  // namespace weir::replay
