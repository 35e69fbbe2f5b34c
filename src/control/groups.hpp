#pragma once

// Whether a rented group can buy: its offers, the provider's refusals, and its nodes' failures to boot.

#include "control/state.hpp"

namespace weir::control {

/// Starts afresh with a group that is new, changed or comes from the store.
void take_up(State& state, const NodeGroup& group);

/// Asks for the offers of groups that lack them, and sets the alarm for the end of each pause and cool-down.
void tend_groups(State& state, Alarm& alarm);

void observe(State& state, const observation::OffersFetched& fetched);

/// Keeps the error, and holds back the next of `calls` for longer after each failure.
void note_failure(const State& state, Calls& calls, const ProviderError& error);

/// Holds back the node's type for a while, or all of the group's types if the refusal was not about the type.
void note_refusal(State& state, const Node& node, const ProviderError& error);

/// A few of these in a row pause the group, for longer each time.
void note_boot_failure(State& state, const std::string& group, std::string what);
void clear_boot_failures(State& state, const std::string& group);

/// Ends a pause and all cool-downs now.
Result<> resume_group(State& state, std::string_view actor, std::string_view name);

/// What keeps the group from buying, a sentence each.
std::vector<std::string> obstacles_to_renting(const State& state, const NodeGroup& group);

}  // namespace weir::control
