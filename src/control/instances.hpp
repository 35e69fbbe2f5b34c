#pragma once

// The instance behind each rented node: store the intent, call, store what was observed.
//
// A call to create whose outcome is unknown is sent again, unchanged, for a short while. After that Weir only
// looks. The doubt ends when the instance is found, or when complete listings have lacked it for a settling
// period. Until then the node counts against `maxNodes`. A node is gone only when its provider says so.

#include "control/state.hpp"

namespace weir::control {

/// Stores the intent to rent a node. The call follows when the node is reviewed.
void launch(State& state, const NodeGroup& group, const Offer& offer, std::string_view why);

/// Makes whichever call to the provider is due, and enforces the boot timeout.
void tend_instance(State& state, LiveNode& node, Alarm& alarm);

/// Notes that the node is about to become ready.
void finish_boot(State& state, LiveNode& node);

/// Has the provider asked whether the node's instance still runs.
void check_soon(State& state, LiveNode& node);

/// Lists each provider's instances at intervals, to find those that no reply told of.
void sweep_providers(State& state, Alarm& alarm);

void observe(State& state, const observation::InstanceCreated& created);
void observe(State& state, const observation::InstanceChecked& checked);
void observe(State& state, const observation::InstanceRenewed& renewed);
void observe(State& state, const observation::NoticeGiven& given);
void observe(State& state, const observation::InstancesListed& listed);

}  // namespace weir::control
