#pragma once

#include "os/clock.hpp"

namespace weir::providers {

/// When all the requests that make up one provider call must be over.
class Deadline {
 public:
  static Deadline after(Duration patience) { return Deadline(os::uptime() + patience); }

  Duration left() const { return std::max(at_ - os::uptime(), 0ms); }

  /// For a step that the call can do without: it leaves at least half of the time to the others.
  Deadline share(Duration most) const { return after(std::min(most, left() / 2)); }

 private:
  explicit Deadline(Duration at) : at_(at) {}

  Duration at_;
};

}  // namespace weir::providers
