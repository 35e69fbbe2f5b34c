#pragma once

#include <functional>
#include <stdexcept>

#include "net/event_loop.hpp"
#include "os/clock.hpp"
#include "os/scratch.hpp"

namespace weir::agent {

/// Runs the loop until the condition holds, or throws.
inline void run_until(net::EventLoop& loop, const std::function<bool()>& holds) {
  const Duration deadline = os::uptime() + os::kPatience;
  while (!holds()) {
    if (os::uptime() > deadline) throw std::runtime_error("what the test waits for did not happen");
    const net::Subscription pause = loop.after(1ms, [&] { loop.stop(); });
    loop.run();
  }
}

}  // namespace weir::agent
