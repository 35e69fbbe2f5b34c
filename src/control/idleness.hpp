#pragma once

// Taking back GPUs that are held and not used.
//
// A job is idle while every sample of every GPU that it holds, on all of its nodes, is below its pool's
// threshold. After its `idleTimeout` it is warned, and after a further notice it is stopped. Only samples
// move this on, and a gap or an unknown reading starts it afresh: missing data is not idleness.

#include "control/state.hpp"

namespace weir::control {

void observe(State& state, const observation::GpusSampled& sampled);

/// Null without fresh data.
const GpuSample* latest_sample(const State& state, const LiveNode& node, std::string_view uuid);

}  // namespace weir::control
