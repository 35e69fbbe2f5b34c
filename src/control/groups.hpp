#pragma once

// A rented group's life: from its declaration through pauses and suspensions to its deletion.

#include "control/state.hpp"

namespace weir::control {

/// Starts afresh with a group that is new, changed or comes from the store.
void take_up(State& state, const NodeGroup& group);

/// What a group's phase becomes when it is declared, or declared again.
Phase phase_after_apply(const NodeGroup& group, bool is_new);
void set_phase(State& state, NodeGroup& group, Phase phase, std::string actor = {});

/// Tends each group's markets, and forgets the deleted groups whose last node has gone.
void tend_groups(State& state, Alarm& alarm);

/// Keeps the error, and holds back the next of `calls` for longer after each failure.
void note_failure(const State& state, Calls& calls, const ProviderError& error);

/// A few of these in a row pause the group, for longer each time.
void note_boot_failure(State& state, const Node& node, std::string_view reason);
void clear_boot_failures(State& state, const std::string& group);
bool is_paused(const State& state, const NodeGroup& group);

/// The group launches nothing, and its nodes finish their jobs and go.
Result<> suspend_group(State& state, std::string_view actor, std::string_view name);
/// Ends a suspension, a pause and all cool-downs now.
Result<> resume_group(State& state, std::string_view actor, std::string_view name);

/// Halts all launches, or allows them again. Nodes that exist are left alone.
void set_stopped(State& state, std::string_view actor, bool stopped);
/// Has every group's offers fetched again now.
void refresh_offers(State& state);

}  // namespace weir::control
