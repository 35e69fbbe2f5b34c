#pragma once

// After a restore, jobs that the store takes for waiting may have run, instances and attempts that it lacks
// may be doing a week's work, and keys that it has may have been revoked. So the server is held: to agents,
// providers and engines it is as good as away, but it looks at what they have, for an admin to review.
//
// Once that is accepted, the usual rules end whatever is unknown. An attempt from the backup is in doubt
// until its agent confirms it. If it is missing it may well have succeeded, so its job is held and not run
// again.

#include "control/state.hpp"

namespace weir::control {

inline constexpr std::string_view kWhyHeld =
    "the server is restored from a backup, and starts and ends nothing until an admin has accepted `weir "
    "review`";

/// What makes a backup's store a restored one: commit the changes, then skip the gap.
struct Restore {
  Changes changes;
  Gap gap;
};
Restore plan_restore(const Snapshot& backup, Time backup_at, Time now);

/// In the place of `observe`, while the server is held.
void sight(State& state, const Observation& observation);

/// For an agent whose proof has failed. It is known only by its credential, and only so many are kept.
void sight_stranger(State& state, const AgentProof& proof);

/// A server that is held fetches offers and lists instances, and does nothing else.
void look_around(State& state, Alarm& alarm);

Review review_of(const State& state);
Result<> accept_restore(State& state, std::string_view actor, const Acceptance& acceptance);

bool predates_restore(const State& state, AttemptId rank);
/// Whether the rank may have run to its end unknown to the store, and must not run again unasked.
bool is_in_doubt(const State& state, AttemptId rank);
/// Holds a job whose attempt has just been given up, if that was in doubt. Says whether it did. An attempt
/// that was being stopped at the backup keeps that as its cause, and the run that followed may have
/// succeeded.
bool hold_if_in_doubt(State& state, Job& job, bool would_run_again);

}  // namespace weir::control
