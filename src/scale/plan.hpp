#pragma once

// Decides what to rent for the jobs that a scheduling pass left waiting.
//
// Assumptions: every waiting job is worth a node; nothing is known of how long jobs run, so plans are
// compared by their weighed price per hour; all offers of one pool are in one currency.
//
// A set of nodes is judged by seating the jobs on it in four ways: by first and by best fit, in queue order
// and largest first. The better set serves the front of the queue better, or else is cheaper.
//
// Steps:
// 1. In each of the four ways, draft launches for one pool after another, by their first waiting jobs:
//    a. Seat the jobs on the nodes so far. Open a new node for one that does not fit, of a preferred offer if
//       that is large enough and else of the cheapest that is, while the group has headroom.
//    b. Replace each new node with one or more of a cheaper offer, if they hold its jobs for less.
//    c. Do this with each offer as the preferred one, and keep the best.
// 2. Judge each draft from scratch, as the next plan will once its nodes are on their way.
// 3. Repeat from the best draft until none is better. So planning again launches nothing more, provided that
//    nodes get rising ids in the order of the launches.
//
// Ties: fewer nodes, then the offer that is listed first.

#include <map>
#include <span>
#include <vector>

#include "model/instance.hpp"
#include "schedule/policy.hpp"
#include "schedule/room.hpp"

namespace weir::scale {

struct OpenNode {
  NodeId id;
  Shape shape;
  schedule::Room room;
};

struct Supply {
  /// The nodes that take no jobs now and soon will: they are launching, booting or about to reconnect.
  std::vector<OpenNode> coming;
  /// What can be bought now.
  std::vector<Offer> offers;
  /// How many more nodes may be launched.
  int headroom = 0;
  /// What the group's nodes get.
  Labels labels;
  std::string group;
  /// By `Offer::key`, for the offers that are not to be compared by their price alone.
  ByName<Money> weighed_prices;

  Money weighed_price(const Offer& offer) const {
    const auto found = weighed_prices.empty() ? weighed_prices.end() : weighed_prices.find(offer.key());
    return found == weighed_prices.end() ? offer.price_per_hour() : found->second;
  }
  Shape shape_of(const Offer& offer) const {
    Shape shape = offer.shape_in(group);
    shape.labels = labels;
    return shape;
  }
};

/// Some waiting jobs that are alike, and take one node each.
struct Need {
  const schedule::PoolPolicy* pool;
  Demand demand;
  int jobs = 0;
};

struct Launch {
  std::string group;
  Offer offer;
  /// The position of the first need that it is for.
  std::size_t need = 0;
};

struct Plan {
  std::vector<Launch> launches;
  /// For each need, how many of its jobs each coming node has room for.
  std::vector<std::map<NodeId, int>> awaited;
  bool serves_all = false;
};

/// `needs` are in queue order, and `supplies` has every group of their pools.
Plan plan_launches(std::span<const Need> needs, const ByName<Supply>& supplies);

}  // namespace weir::scale
