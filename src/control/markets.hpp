#pragma once

// What a rented group can buy, and at what price.
//
// Offers are fetched when a group is declared, and from a cloud again every hour. One that its provider has
// refused cools down, for longer each time. An interruptible one is weighed by how its nodes have fared: each
// interruption is taken to waste an hour of the node, and counts half after a day.

#include "control/state.hpp"

namespace weir::control {

/// Asks for the offers that are due, and sets the alarm for each change that time alone brings.
void tend_markets(State& state, const NodeGroup& group, Alarm& alarm);

void observe(State& state, const observation::OffersFetched& fetched);

/// Brings the group's markets up to date with these offers, which have their prices, and with its nodes.
void set_markets(State& state, const NodeGroup& group, std::vector<Offer> offers);

/// Holds back the node's offer for a while, and any other that the refusal is about.
void note_refusal(State& state, const Node& node, const ProviderError& error);

/// For a node that failed to boot, as in a subnet with no route: holds its zone back, if the group has
/// another.
void avoid_zone(State& state, const Node& node);

/// Learns from a rented node that has gone at `at`.
void note_lifetime(State& state, const Node& node, Time at);
void note_boot_time(State& state, const Node& node);

/// From launch until ready, as the group's nodes have lately taken.
Duration boot_time(const NodeGroup& group);

/// How long before its provider takes it back a node must stop taking jobs, so that they get their grace.
Duration closing_time(const State& state, std::string_view group);

/// The most that the group pays an hour for a node that is bought so.
std::optional<Money> price_cap(const NodeGroupSpec& group, Purchase purchase);

/// What keeps the group from buying anything, if something does.
std::optional<std::string> why_closed(const State& state, const NodeGroup& group);
/// What keeps it from buying this, besides.
std::optional<std::string> why_closed(const State& state, const NodeGroup& group, const Market& market);

/// Those that the group would buy from now, if it had the headroom.
std::vector<const Market*> open_markets(const State& state, const NodeGroup& group);

/// The price by which the offer is compared with others.
Money weighed_price(const State& state, const NodeGroup& group, const Market& market);

/// What keeps the group from buying all that it lists, a sentence each.
std::vector<std::string> obstacles_to_renting(const State& state, const NodeGroup& group);
/// Those of them that are the provider's refusals.
std::vector<std::string> cool_downs(const State& state, const NodeGroup& group);

}  // namespace weir::control
