#pragma once

// Smarter's arithmetic: what fits a node, how many nodes that takes, and what a replica is said to cost.

#include "api/dialects/smarter/manifests.hpp"
#include "model/demand.hpp"

namespace weir::api::smarter {

// All of these take specs that `complete` has passed.

/// What the node's own system leaves to replicas.
Claim usable(const ComputeNode& node);

Claim claim_of(const HostResources& resources);

/// Why one replica does not fit an empty node, if it does not.
std::optional<std::string> misfit(const ComputeNode& node, const HostResources& resources);

/// Nothing if it states none.
std::optional<Money> price_of(const ComputeSpec& compute);

/// Whether `one` is the better home for a replica that fits both: one without GPUs if the replica has none,
/// and then the lower price of a whole node.
bool is_better(const ComputeSpec& one, const ComputeSpec& other, const HostResources& resources);

/// By first fit, with the largest replicas first.
int nodes_needed(const ComputeNode& node, std::vector<Claim> replicas);

/// The node's price times the largest of the replica's shares, rounded half to even to four places.
std::optional<Money> replica_price(const ComputeSpec& compute, const Claim& replica);

/// With four places, rounded half to even.
std::string in_four_places(Money amount);

}  // namespace weir::api::smarter
