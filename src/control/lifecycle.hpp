#pragma once

// From a node's first Hello to its first job: its nodeBootstrapped scripts, then all of its GPUs, then its
// nodeReady scripts. The stages start over at each boot, and the agent knows which scripts that leaves to
// run.

#include "control/state.hpp"

namespace weir::control {

/// The stage whose scripts the node is due to run now. While there is one, it gets no job.
std::optional<LifecycleStage> pending_stage(const Node& node);

/// Has a connected node run its pending stage or, if nothing is left to wait for, makes it ready.
void advance_boot(State& state, LiveNode& node);

/// A node's message, with the failures of scripts that it was kept in spite of.
std::string with_script_failures(std::string message, const Node& node);

void observe(State& state, const observation::StagePrepared& prepared);
void observe(State& state, const observation::BootstrapFailed& failed);

}  // namespace weir::control
