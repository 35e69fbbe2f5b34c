#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>

#include "os/clock.hpp"
#include "os/workers.hpp"

namespace weir::engines::kubernetes {

/// Asks for a round, now or later. Of several wishes only the earliest is kept, so a round must renew those
/// that it still has. For any thread.
class Bell {
 public:
  explicit Bell(std::function<void()> stir) : stir_(std::move(stir)) {
    thread_.post([this] { run(); });
  }
  ~Bell() {
    const std::scoped_lock guard(mutex_);
    is_closing_ = true;
    changed_.notify_all();
  }

  void ring_in(Duration delay) {
    const Duration at = os::uptime() + delay;
    const std::scoped_lock guard(mutex_);
    due_ = std::min(due_.value_or(at), at);
    changed_.notify_all();
  }
  /// Changes come in bursts, and one round will do for each.
  void ring() { ring_in(5ms); }

 private:
  void run() {
    std::unique_lock lock(mutex_);
    while (!is_closing_) {
      if (const Duration left = due_ ? *due_ - os::uptime() : 1h; left > 0ms) {
        changed_.wait_for(lock, left);
        continue;
      }
      due_.reset();
      lock.unlock();
      stir_();
      lock.lock();
    }
  }

  const std::function<void()> stir_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<Duration> due_;
  bool is_closing_ = false;
  os::Workers thread_{1};
};

}  // namespace weir::engines::kubernetes
