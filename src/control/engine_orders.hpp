#pragma once

// What an engine is told of an attempt.

#include "control/state.hpp"

namespace weir::control {

/// The job must be handed over.
engine::Order order_for(const State& state, const Job& job);
effect::Sealed sealed_for(const State& state, const Job& job);

}  // namespace weir::control
