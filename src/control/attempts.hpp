#pragma once

// One run of a job: from its assignment to a node until its processes are gone or given up.

#include "control/state.hpp"
#include "schedule/pass.hpp"

namespace weir::control {

void start_attempt(State& state, const schedule::Assignment& assignment);

/// Tells the job's node, which must be connected, to start its current attempt.
void send_start(State& state, const Job& job);

/// Notes that the job's current attempt is warned at this time, and killed a grace later.
void expect_end(State& state, Job& job, Time warned_at);

/// When the job's current attempt counts as one whose processes cannot be killed, as with a hung driver.
std::optional<Time> stuck_from(const State& state, const Job& job);

/// What it means for an attempt that its node restarts or goes.
inline Cause cause_of_loss(const Node& node) {
  return node.is_rented() ? Cause::Interrupted : Cause::NodeLost;
}

struct AttemptEnd {
  Cause cause;
  Time at;
  std::optional<int> exit_code;
  std::string message;
};

/// Frees what the job's current attempt held, and finishes or requeues the job. `job` may dangle afterwards.
void end_attempt(State& state, Job& job, AttemptEnd end);

/// Ends every attempt on `node` in the same way.
void end_attempts_on(State& state, LiveNode& node, const AttemptEnd& end);

void observe(State& state, const observation::AttemptStarted& started);
void observe(State& state, const observation::AttemptEnded& ended);

}  // namespace weir::control
