#pragma once

#include <map>
#include <optional>
#include <set>

#include "model/ids.hpp"
#include "model/time.hpp"

namespace weir::control {

/// Lets a rule state its deadline once: `if (alarm.due(deadline)) act();` acts if the time has come, and
/// otherwise arranges to be asked again then.
class Alarm {
 public:
  explicit Alarm(Time now) : now_(now) {}

  bool due(std::optional<Time> deadline) {
    if (!deadline) return false;
    if (*deadline <= now_) return true;
    next_ = std::min(next_.value_or(*deadline), *deadline);
    return false;
  }
  void ring_at(std::optional<Time> time) { due(time); }

  /// The earliest deadline that was not yet due.
  std::optional<Time> next() const { return next_; }

 private:
  Time now_;
  std::optional<Time> next_;
};

/// When each node must next be looked at.
class NodeTimers {
 public:
  void set(NodeId node, std::optional<Time> time) {
    if (const auto old = times_.extract(node)) in_order_.erase({old.mapped(), node});
    if (!time) return;
    times_.emplace(node, *time);
    in_order_.emplace(*time, node);
  }

  std::optional<Time> next() const {
    return in_order_.empty() ? std::nullopt : std::optional(in_order_.begin()->first);
  }

  std::optional<NodeId> pop_due(Time now) {
    if (in_order_.empty() || in_order_.begin()->first > now) return std::nullopt;
    const NodeId node = in_order_.begin()->second;
    set(node, std::nullopt);
    return node;
  }

 private:
  std::map<NodeId, Time> times_;
  std::set<std::pair<Time, NodeId>> in_order_;
};

}  // namespace weir::control
