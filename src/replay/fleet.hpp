#pragma once

#include <deque>

#include "control/controller.hpp"
#include "replay/history.hpp"
#include "replay/spot_trace.hpp"

namespace weir::replay {

/// The nodes of a replay, and the provider of those that are rented. It answers at once, and never fails. It
/// runs out only of spot capacity, in the zones of `spot_traces`, and then takes all spot nodes there back.
class Fleet {
 public:
  Fleet(Time start, Duration boot_time, std::span<const SpotTrace> spot_traces)
      : start_(start), boot_time_(boot_time), spot_traces_(spot_traces) {}

  /// Has a static group's `minNodes` nodes join.
  Result<> join(control::Controller& controller, const Declared<NodeGroupSpec>& group);

  Observation answer(const effect::ToProvider& request, Time now);

  /// When a node next boots, or is taken back.
  std::optional<Time> next_event() const;
  /// Adds what has so happened by `now`.
  void collect_events(Time now, std::vector<Observation>& observations);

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
    std::optional<ConnectionId> connection;
  };

  observation::AgentHello greeting(const std::string& name, const std::string& group,
                                   const InstanceType& type);
  std::vector<Offer> offers(const NodeGroupSpec& group) const;
  Observation reclaim(const std::string& id, Time now);
  Answer<Instance> create(const LaunchRequest& request, Time now);
  std::optional<Instance> find(const std::string& id) const;
  std::optional<Instance> terminate(const std::string& id, Time now);
  std::vector<Instance> list() const;

  Time start_;
  Duration boot_time_;
  std::span<const SpotTrace> spot_traces_;
  std::vector<NodeRecord> nodes_;
  /// By the instance's id, which is its launch token.
  ByName<Rented> rented_;
  std::deque<Boot> booting_;
  /// When each spot instance is taken back, unless it is gone by then.
  std::multimap<Time, std::string> reclaims_;
  ConnectionId last_connection_;
  Time changed_at_ = Time::min();
};

}  // namespace weir::replay
