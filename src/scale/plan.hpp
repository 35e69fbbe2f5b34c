#pragma once

// Decides what to rent for the jobs that a scheduling pass left waiting.
//
// Assumptions: every waiting job is worth a node; nothing is known of how long jobs run, so plans are
// compared by their price per hour; all offers of one pool are in one currency.
//
// Steps, for each pool in the order of its first waiting job:
// 1. Pack the jobs, by best fit, onto the nodes that are on their way. Open a new node for one that does not
// fit,
//    of a preferred offer if that is large enough and else of the cheapest that is, while the group has
//    headroom.
// 2. Shrink each new node to the cheapest offer that still holds its jobs.
// 3. Do this with each offer as the preferred one, taking jobs both largest first and in queue order.
// 4. Keep the packing that serves the front of the queue best, and among those the cheapest.
//
// Ties: fewer nodes, then the offer that is listed first.

#include <map>
#include <span>
#include <vector>

#include "model/instance.hpp"
#include "schedule/policy.hpp"

namespace weir::scale {

/// A node that takes no jobs now and soon will: it is launching, booting or about to reconnect.
struct ComingNode {
  NodeId id;
  Shape shape;
  Claim used;
};

struct Supply {
  std::vector<ComingNode> coming;
  /// What can be bought now.
  std::vector<Offer> offers;
  /// How many more nodes may be launched.
  int headroom = 0;
};

/// Some waiting jobs that are alike.
struct Need {
  const schedule::PoolPolicy* pool;
  Demand demand;
  int jobs = 0;
};

struct Launch {
  std::string group;
  Offer offer;
};

struct Plan {
  std::vector<Launch> launches;
  /// For each need, how many of its jobs each coming node has room for.
  std::vector<std::map<NodeId, int>> awaited;
};

/// `needs` are in queue order, and `supplies` has every group of their pools.
Plan plan_launches(std::span<const Need> needs, const ByName<Supply>& supplies);

}  // namespace weir::scale
