#pragma once

// Keeps each rented group between its bounds, and as large as the waiting jobs need.

#include "control/state.hpp"

namespace weir::control {

/// Rents for the jobs that the scheduling pass left waiting, adds to their reasons, keeps `minNodes`, and
/// gives back nodes that have been idle for long enough. It comes after scheduling, so no node goes that a
/// job could use.
void autoscale(State& state);

/// Only gives back the idle nodes whose time is up, whatever waits.
void give_back_idle(State& state);

}  // namespace weir::control
