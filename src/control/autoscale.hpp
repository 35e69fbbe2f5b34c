#pragma once

// Keeps each rented group between its bounds, and as large as the waiting jobs need.

#include "control/state.hpp"

namespace weir::control {

/// Stops giving jobs to nodes over a `maxNodes` that was lowered, and gives them back once they are empty. It
/// comes before scheduling, or a steady stream of jobs would keep them for ever.
void shed_surplus(State& state);

/// Rents for the jobs that the scheduling pass left waiting, adds to their reasons, keeps `minNodes`, and
/// gives back nodes that have been idle for long enough. It comes after scheduling, so no node goes that a
/// job could use.
void autoscale(State& state);

}  // namespace weir::control
