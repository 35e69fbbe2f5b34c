#pragma once

// A lease is a job that runs nothing, and whose time limit is its length. Its nodes end it by themselves; the
// server warns of that, and can move it.

#include "control/state.hpp"

namespace weir::control {

/// Sees to it that a lease that has started, or had before a restart, is warned of its end.
void watch_lease(State& state, const Job& job);
/// Warns those whose time for it has come.
void remind_leases(State& state);

/// For an attempt whose last rank has ended: gives it a lease's cause, if it is one's.
void settle_lease(State& state, Job& job);

/// Ends a lease early, as a success. One that still waits is cancelled.
Result<> release_lease(State& state, std::string_view actor, JobId id);

/// Adds to the time limit of a lease or a command, within all that would have bounded it from the start.
Result<> extend(State& state, std::string_view actor, JobId id, Duration by);
/// For a node that has reconnected, and may have missed one.
void resend_extension(State& state, const Job& job, AttemptId rank);

}  // namespace weir::control
