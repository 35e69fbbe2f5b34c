#pragma once

// The sites whose instances are listed at intervals, to find those that no reply told of.

#include "control/state.hpp"

namespace weir::control {

/// Sweeps the site for as long as a group or node has it, and for a while after.
void watch(State& state, const Site& site);
/// The same for the site of an intent, which a restart must not forget.
void remember(State& state, const Site& site);

void sweep_sites(State& state, Alarm& alarm);

/// For an instance that has this installation's tag, and belongs to no node.
void terminate_unwanted(State& state, const Site& site, const Instance& instance);

void observe(State& state, const observation::InstancesListed& listed);

}  // namespace weir::control
