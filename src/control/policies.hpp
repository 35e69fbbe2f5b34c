#pragma once

// Tells `schedule` and `scale` what they need to know of the state.

#include "control/state.hpp"
#include "scale/plan.hpp"

namespace weir::control {

schedule::PoolPolicy policy_of(const Configuration& configuration, const Pool& pool);

/// To be called after every change to the configuration.
void configure_scheduler(State& state);

/// How many more nodes the group may launch now.
int headroom(const State& state, const NodeGroup& group);

/// For every group.
ByName<scale::Supply> current_supplies(const State& state);

schedule::Prospects current_prospects(const State& state);

scale::OpenNode open_node(const State& state, const LiveNode& node);

}  // namespace weir::control
