#include "os/clock.hpp"

#include <algorithm>
#include <ctime>
#include <thread>

namespace weir::os {

Time now() {
  return std::chrono::floor<Duration>(std::chrono::system_clock::now());
}

Duration uptime() {
  timespec time{};
  ::clock_gettime(CLOCK_BOOTTIME, &time);
  return std::chrono::seconds(time.tv_sec) +
         std::chrono::floor<Duration>(std::chrono::nanoseconds(time.tv_nsec));
}

bool poll_until(const std::function<bool()>& holds, Duration timeout) {
  const Duration deadline = uptime() + timeout;
  for (Duration pause = 1ms; !holds(); pause = std::min(pause * 2, 20ms)) {
    if (uptime() >= deadline) return false;
    std::this_thread::sleep_for(pause);
  }
  return true;
}

}  // namespace weir::os
