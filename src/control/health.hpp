#pragma once

// What Weir makes of a node's hardware, and of starts that fail on it.
//
// A device with a fault is withheld for as long as the fault lasts, and the rest of its node works on. A node
// that has lost a device, or on which starts keep failing, is drained: someone should look at it.

#include "control/state.hpp"

namespace weir::control {

Result<> check_inventory(const Inventory& inventory);

/// What to store of an inventory that the node reports. Devices are known by their UUIDs: while jobs run they
/// keep their indexes, even if their tool has renumbered them, and they are kept while the tool fails.
Inventory as_tracked(const State& state, const LiveNode& node, Inventory reported);

/// Records how `now` differs from the node's stored inventory, and drains the node if it lacks a device.
void note_changes(State& state, LiveNode& node, const Inventory& now);

/// For an inventory that has changed during a connection. One that is not valid is ignored.
void restock(State& state, LiveNode& node, const Inventory& reported);

void note_good_start(State& state, LiveNode& node);

/// Weighs a start that has failed on the node, and quarantines the node after a few in a row. Returns whether
/// the node is to blame, and not the job.
bool weigh_failed_start(State& state, LiveNode& node, const Job& job, const Rank& rank,
                        const Outcome& outcome);

/// Whether it is Weir that has drained it.
bool is_quarantined(const Node& node);

/// What an operator should know of its devices and its network.
std::vector<std::string> ailments_of(const State& state, const LiveNode& node);

}  // namespace weir::control
