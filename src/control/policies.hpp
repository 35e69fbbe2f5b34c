#pragma once

// Tells `schedule` and `scale` what they need to know of the state.

#include "control/state.hpp"
#include "scale/plan.hpp"

namespace weir::control {

/// From the configuration alone: nothing in it is rentable or on its way.
schedule::PoolPolicy declared_policy(const Configuration& configuration, const Pool& pool);

/// The offers that are not held back by a pause or a recent refusal.
std::vector<Offer> open_offers(const State& state, const NodeGroup& group);

/// How many more nodes the group may launch now.
int headroom(const State& state, const NodeGroup& group);

/// For every group.
ByName<scale::Supply> current_supplies(const State& state);

/// For every pool.
schedule::Policies current_policies(const State& state, const ByName<scale::Supply>& supplies);

bool is_paused(const State& state, const NodeGroup& group);

}  // namespace weir::control
