#pragma once

// What a rented group keeps without any job asking for it, and the idle nodes that it therefore may not keep.

#include "control/state.hpp"
#include "scale/plan.hpp"

namespace weir::control {

/// Gives back the idle nodes whose time is up, as far as `minNodes` and `warm` allow or can be had for less.
/// `awaited` are the nodes that waiting jobs count on.
void give_back_expired(State& state, const NodeGroup& group, const scale::Supply& supply,
                       const std::set<NodeId>& awaited);

/// Launches what the group lacks of its `minNodes` and `warm`.
void keep_reserve(State& state, const NodeGroup& group, const scale::Supply& supply,
                  const std::set<NodeId>& awaited);

}  // namespace weir::control
