#include "os/repeater.hpp"

#include <condition_variable>
#include <mutex>

#include "os/signals.hpp"

namespace weir::os {

Repeater::Repeater(Duration pause, std::move_only_function<Repeat()> step) {
  const BlockedSignals blocked;
  thread_ = std::jthread([pause, step = std::move(step)](const std::stop_token& stop) mutable {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any stopped;
    while (!stop.stop_requested() && step() == Repeat::Again)
      stopped.wait_for(lock, stop, pause, [] { return false; });
  });
}

}  // namespace weir::os
