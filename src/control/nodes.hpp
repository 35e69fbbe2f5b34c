#pragma once

// A node's life. Inputs only record facts about a node; `review_nodes` then does whatever those facts and the
// time call for. So a restart, which reviews every node, needs no logic of its own.

#include "control/state.hpp"

namespace weir::control {

/// Takes up a node that is new or comes from the store.
LiveNode& admit(State& state, Node node);

/// Reviews every node that was touched, and sets its timer.
void review_nodes(State& state);

/// Whether the scheduler may put a job on it.
bool is_accepting(const State& state, const LiveNode& node);

/// The indexes of the GPUs that new jobs may get, in rising order.
std::vector<int> device_indexes(const Node& node);

/// Whether its group names an interface for gangs, and it has no address on that.
bool lacks_interface(const State& state, const LiveNode& node);

/// Where the other nodes of a gang reach it.
std::string address_of(const State& state, const LiveNode& node);

/// Tells the scheduler how the node is now.
void show_to_scheduler(State& state, const LiveNode& node);

/// Whether it has joined with all the GPUs that it should have.
bool is_whole(const Node& node);

/// When a rented node without a job is due to be given back.
std::optional<Time> idle_deadline(const State& state, const LiveNode& node);

/// Ends the node's connection, if it has one.
void hang_up(State& state, LiveNode& node, message::Refused why);

/// Decides that a rented node is to go. Its attempts stay until its provider confirms that it has.
void release(State& state, LiveNode& node, std::string reason, std::string actor = {});

/// Records that the node no longer exists, and drops it from memory: `node` dangles afterwards.
void bury(State& state, LiveNode& node, Time at, std::string reason, std::string actor = {});

/// Gives a static node the name and rate of the type that it matches now, and a rented one the price of its
/// offer.
void reprice(State& state, LiveNode& node);

/// Ending a drain also lifts a quarantine, and accepts the loss of the GPUs that are missing.
void set_spec(State& state, std::string_view actor, LiveNode& node, NodeSpec spec);
void set_labels(State& state, std::string_view actor, LiveNode& node, Labels labels);

/// Removes a static node, or gives back a rented one.
Result<> delete_node(State& state, std::string_view actor, std::string_view name);

Result<NodeId> find_node_named(const State& state, std::string_view name);

}  // namespace weir::control
