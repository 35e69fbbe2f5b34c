#pragma once

// Moves the jobs off a rented node that is mostly empty, when that saves more than it loses.
//
// Assumptions: a job that is moved loses all of its work so far. One that is left runs for as long again as
// it has, or as its user's jobs do, within its time limit; but no saving is counted beyond six hours.
//
// A node is looked at once it has had at most half of its GPUs in use for `consolidateAfter`, and then at
// that interval. Its jobs must all be preemptible, on one node each, and never have been moved before. They
// are planned like waiting jobs, onto the free room of nodes that stay and onto new nodes.

#include "control/state.hpp"

namespace weir::control {

/// Whether the node is due to be looked at.
bool watch_sparseness(State& state, LiveNode& node, Alarm& alarm);

/// Vacates at most one node.
void consolidate(State& state);

}  // namespace weir::control
