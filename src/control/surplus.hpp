#pragma once

#include "control/state.hpp"

namespace weir::control {

/// Stops giving jobs to nodes over a `maxNodes` that was lowered, and gives them back once they are empty. It
/// comes before scheduling, or a steady stream of jobs would keep them for ever.
void shed_surplus(State& state);

}  // namespace weir::control
