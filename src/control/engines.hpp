#pragma once

// The rounds in which Weir talks to each pool's engine; see `model/engine.hpp`.
//
// A round is asked for as soon as Weir wants something new and none is under way, so a busy pool gets large
// batches. Otherwise Weir looks again after a quarter of the time for which nothing has happened, up to the
// pool's `pollInterval`. An engine that fails is asked less and less often, and its jobs are left as they
// are.

#include "control/state.hpp"

namespace weir::control {

/// After pools have been declared, changed or deleted.
void configure_engines(State& state);

/// Hands jobs over, stops those whose time is up, sizes managed groups, and asks for the rounds that are due.
void tend_engines(State& state, Alarm& alarm);

/// Ends the cancelled jobs of a pool whose engine does not answer, if it has no others. Their processes may
/// well run on.
void give_up_on_engine(State& state, std::string_view actor, const std::string& pool);

void observe(State& state, const observation::EngineReplied& replied);
void observe(State& state, const observation::EngineStirred& stirred);

}  // namespace weir::control
