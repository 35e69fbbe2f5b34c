#pragma once

#include "control/state.hpp"

namespace weir::control {

void observe(State& state, const observation::GpusSampled& sampled);

}  // namespace weir::control
