#pragma once

// What an engine's reports mean for attempts.

#include "control/state.hpp"

namespace weir::control {

/// `job` has the attempt that the report is about, and may dangle afterwards.
void take_report(State& state, Job& job, engine::Report report);

}  // namespace weir::control
