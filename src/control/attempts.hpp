#pragma once

// One run of a job: from its assignment to its nodes until its processes on all of them are gone or given up.
//
// The ranks of a gang start together and fail together. One that completes leaves the others alone. The first
// that ends in any other way gives the attempt its cause, and the others are told to stop.

#include "control/state.hpp"

namespace weir::control {

void start_attempt(State& state, const schedule::Start& start);

/// Counts the rank on its node.
void take_node(State& state, const Job& job, const Rank& rank);
/// Undoes that, and charges it up to `at`.
void leave_node(State& state, Job& job, Rank& rank, Time at);

/// Warns every rank of the job's current attempt. Each is killed a grace later.
void stop_attempt(State& state, Job& job);

void preempt(State& state, const schedule::Stop& stop);

/// Tells whoever uses the job's current attempt of what is coming: in its log, terminals, status and events.
void announce(State& state, Job& job, std::string text);

/// When a rank of the job's current attempt counts as one whose processes cannot be killed, as with a hung
/// driver.
std::optional<Time> stuck_from(const State& state, const Job& job, const Rank& rank);

/// What it means for an attempt that its node restarts or goes.
inline Cause cause_of_loss(const Node& node) {
  return node.is_rented() ? Cause::Interrupted : Cause::NodeLost;
}

struct RankEnd {
  Cause cause;
  Time at;
  std::optional<int> exit_code;
  std::string message;
};

/// Frees what the rank held. After the last, it finishes or requeues the job: `job` may dangle afterwards.
void end_rank(State& state, Job& job, AttemptId id, RankEnd end);

/// Ends every rank on `node` in the same way.
void end_ranks_on(State& state, LiveNode& node, const RankEnd& end);

void observe(State& state, const observation::AttemptStarted& started);
void observe(State& state, const observation::AttemptEnded& ended);

}  // namespace weir::control
