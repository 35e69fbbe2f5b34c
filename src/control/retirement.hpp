#pragma once

// Rented nodes that take no new jobs, and go when their last one has ended.

#include "control/state.hpp"

namespace weir::control {

/// Decides whether the node is retiring, and gives it back if it is and has no job.
void tend_retirement(State& state, LiveNode& node, Alarm& alarm);

/// Whether its group would no longer launch it as it was launched.
bool is_outdated(const State& state, const LiveNode& node);

/// Picks the nodes that are over a `maxNodes` that was lowered.
void pick_surplus(State& state);

/// Notes that the provider is taking the node back, or has. Its jobs are not to blame.
void note_reclaim(State& state, LiveNode& node);

void observe(State& state, const observation::NoticeGiven& given);

}  // namespace weir::control
