#pragma once

#include <map>
#include <optional>
#include <set>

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

/// When each node, or job, must next be looked at.
template <class Key>
class Timers {
 public:
  void set(const Key& key, std::optional<Time> time) {
    if (const auto old = times_.extract(key)) in_order_.erase({old.mapped(), key});
    if (!time) return;
    times_.emplace(key, *time);
    in_order_.emplace(*time, key);
  }

  std::optional<Time> find(const Key& key) const {
    const auto found = times_.find(key);
    return found == times_.end() ? std::nullopt : std::optional(found->second);
  }

  std::optional<Time> next() const {
    return in_order_.empty() ? std::nullopt : std::optional(in_order_.begin()->first);
  }

  std::optional<Key> pop_due(Time now) {
    if (in_order_.empty() || in_order_.begin()->first > now) return std::nullopt;
    Key key = in_order_.begin()->second;
    set(key, std::nullopt);
    return key;
  }

 private:
  std::map<Key, Time> times_;
  std::set<std::pair<Time, Key>> in_order_;
};

}  // namespace weir::control
