#pragma once

// The instance behind each rented node: store the intent, call, store what was observed.
//
// A call to create whose outcome is unknown is sent again, unchanged, for a short while. After that Weir only
// looks. The doubt ends when the instance is found, or when complete listings have lacked it for a settling
// period. Until then the node counts against `maxNodes`. A node is gone only when its provider says so.

#include "control/state.hpp"

namespace weir::control {

inline constexpr Duration kSweepInterval = 30s;

/// Why a node is rented.
struct Purpose {
  std::string_view why;
  Rental rental;
  /// The markets in other zones that would do as well. Nothing means all, and a gang's node has none.
  std::optional<Reach> reach;
};

/// Stores the intent to rent a node. The call follows when the node is reviewed.
NodeId launch(State& state, const NodeGroup& group, const Offer& offer, const Purpose& purpose);

/// Launches the group's cheapest node, only to see whether it joins. A pause is no obstacle.
Result<NodeId> launch_trial(State& state, std::string_view actor, std::string_view name);

/// Makes whichever call to the provider is due, and enforces the boot timeout.
void tend_instance(State& state, LiveNode& node, Alarm& alarm);

/// Notes that the node is about to become ready.
void finish_boot(State& state, LiveNode& node);

/// Has the provider asked whether the node's instance still runs.
void check_soon(State& state, LiveNode& node);

/// Takes in a provider's description of an instance, from whichever call.
void learn(State& state, const Site& site, const Instance& instance);

/// Takes in that a complete listing, asked for at `asked_at`, does not have the node's instance.
void miss(State& state, LiveNode& node, Time asked_at);

/// `node` dangles afterwards.
void instance_is_gone(State& state, LiveNode& node, Time at, std::string reason);

void observe(State& state, const observation::InstanceCreated& created);
void observe(State& state, const observation::InstanceChecked& checked);
void observe(State& state, const observation::InstanceRenewed& renewed);

}  // namespace weir::control
