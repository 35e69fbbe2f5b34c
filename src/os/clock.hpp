#pragma once

#include <functional>

#include "model/time.hpp"

namespace weir::os {

/// The wall clock, which can jump either way.
Time now();

/// The steady clock: the time since boot, on which all of a machine's processes agree.
Duration uptime();

/// Asks `holds` at growing intervals. False if it still does not hold after `timeout`.
bool poll_until(const std::function<bool()>& holds, Duration timeout);

}  // namespace weir::os
