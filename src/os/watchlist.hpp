#pragma once

#include <poll.h>

#include <algorithm>
#include <vector>

#include "model/time.hpp"

namespace weir::os {

/// What one turn of a loop waits for, in a process too small for an event loop. A negative descriptor is
/// never ready.
class Watchlist {
 public:
  void add_reader(int descriptor) { watched_.push_back({.fd = descriptor, .events = POLLIN}); }
  void add_writer(int descriptor) { watched_.push_back({.fd = descriptor, .events = POLLOUT}); }
  void wake_in(Duration delay) { timeout_ = std::clamp(delay, 0ms, timeout_); }

  void wait() { ::poll(watched_.data(), watched_.size(), static_cast<int>(timeout_.count())); }
  bool is_ready(int descriptor) const {
    return std::ranges::any_of(
        watched_, [&](const pollfd& each) { return each.fd == descriptor && each.revents != 0; });
  }

 private:
  std::vector<pollfd> watched_;
  Duration timeout_ = 1h;
};

}  // namespace weir::os
