#pragma once

#include <functional>
#include <thread>

#include "model/time.hpp"

namespace weir::os {

enum class Repeat : std::uint8_t { Again, Done };

/// Runs a step that may block on a thread of its own: at once, and then after each pause, until it is done.
/// Destroying it waits for a step that is under way, and not for a pause. The thread receives no signals.
class Repeater {
 public:
  Repeater(Duration pause, std::move_only_function<Repeat()> step);

 private:
  std::jthread thread_;
};

}  // namespace weir::os
