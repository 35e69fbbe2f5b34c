#pragma once

// Which jobs of a pool are given to its engine, and when.
//
// Assumptions: the engine starts what it has in about the order in which it got it, and Weir cannot tell when
// it will. So whatever waits in there is beyond Weir's order, and little should.
//
// Jobs are taken in Weir's order, within limits, guarantees and budgets. One is handed over unless:
// - `maxWaiting` jobs wait in the engine already, or
// - four of its user's jobs of the same shape do, plus four for each that the engine has just started. That
//   keeps a fast engine fed, and leaves a slow one room for jobs that could fill its gaps.
//
// A newcomer is a job whose user has none of its priority waiting there. It displaces the waiting jobs of a
// lower priority and, unless the pool goes by age, other users' beyond their first four. Those come back to
// Weir's queue as if they had never left, and are handed over again behind it.

#include "control/state.hpp"

namespace weir::control {

void hand_over(State& state, const std::string& pool);

/// For a job that is with the scheduler.
Wait why_not_handed_over(const State& state, const Job& job);

/// Asks for the job back, if it waits in an engine.
void withdraw_from_engine(State& state, Job& job);

/// Takes up an attempt that is new, or comes from the store.
void track_handover(State& state, const Job& job);
/// For any change to what Weir wants of the job's attempt.
void revise_handover(State& state, const Job& job);
/// For an attempt that is over.
void drop_handover(State& state, const Job& job);

auto& handover_of(auto& state, const Job& job) {
  return state.engines.at(job.spec().pool).handovers.at(job.attempts.back().ranks.front().id);
}

}  // namespace weir::control
