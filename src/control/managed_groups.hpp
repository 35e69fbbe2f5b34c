#pragma once

// Groups whose nodes are an engine's, and are bought by resizing a group of their provider's, as with EKS.
//
// Each node is still a stored intent first, and the group is asked for as many instances as there are nodes.
// An instance has no token: it goes to the oldest intent that lacks one, and gets a node of its own if none
// does.
//
// Growing: the pods that the engine finds no room for are packed, largest first, onto the room that the group
// has or has coming, and nodes are added for the rest, if their workspaces can still pay.
//
// Shrinking: a node that is released is cordoned in the engine. Only once it has been seen to be empty after
// that is its instance terminated, by name.

#include "control/state.hpp"

namespace weir::control {

/// The pool that lists a managed group, or null. There is at most one.
const Pool* pool_over(const State& state, std::string_view group);

/// Adds and releases the nodes of the pool's groups.
void size_groups(State& state, const Pool& pool, Alarm& alarm);

/// Tells the group's provider of what has been decided, and looks at it from time to time.
void tend_managed_group(State& state, NodeGroup& group, Alarm& alarm);

/// Takes up what the pool's engine has just said of the nodes.
void note_members(State& state, const Pool& pool, std::span<const std::string> cleared);

/// Those that the engine has yet to clear.
std::vector<std::string> leaving_instances(const State& state, const Pool& pool);

/// The node as its engine last showed it, or null.
const engine::Node* member_in(const LiveEngine& engine, const LiveNode& node);

// These two are for a job that waits in an engine.
bool has_node_coming(const State& state, const Job& job);
/// Nothing if it could use no group, or the engine has room.
std::optional<Wait> why_no_new_node(const State& state, const Job& job);

void observe(State& state, const observation::GroupResized& resized);

}  // namespace weir::control
