#pragma once

#include "control/state.hpp"
#include "model/api_types.hpp"

namespace weir::control {

/// What `weir status` shows, but for the fields that tell of the server and the caller.
Overview overview(const State& state);

}  // namespace weir::control
