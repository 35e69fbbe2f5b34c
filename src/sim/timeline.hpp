#pragma once

#include <functional>
#include <map>
#include <memory>

#include "model/time.hpp"

namespace weir::sim {

/// Ends with its owner, and takes with it whatever the owner had scheduled.
using Life = std::shared_ptr<const bool>;
inline Life new_life() {
  return std::make_shared<const bool>(true);
}

/// A virtual clock, and what is to happen when. Steps at the same time run in the order scheduled.
class Timeline {
 public:
  using Step = std::function<void()>;

  explicit Timeline(Time start) : now_(start) {}

  Time now() const { return now_; }

  void at(Time time, Step step) { steps_.emplace(std::max(time, now_), std::move(step)); }
  void after(Duration delay, Step step) { at(now_ + delay, std::move(step)); }
  void after(Duration delay, const Life& life, Step step) {
    after(delay, [alive = std::weak_ptr(life), step = std::move(step)] {
      if (!alive.expired()) step();
    });
  }

  /// Runs the next step if it is due by `limit`. Otherwise moves the clock to `limit`, and returns false.
  bool step(Time limit) {
    if (steps_.empty() || steps_.begin()->first > limit) {
      now_ = std::max(now_, limit);
      return false;
    }
    const auto next = steps_.extract(steps_.begin());
    now_ = next.key();
    next.mapped()();
    return true;
  }

 private:
  Time now_;
  std::multimap<Time, Step> steps_;
};

}  // namespace weir::sim
