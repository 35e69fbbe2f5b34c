#pragma once

// Decides what to rent for one waiting gang.
//
// Assumptions: a gang is worth nodes only if it gets all of them, so nothing is launched for part of one.
//
// For each offer of each group: count the group's nodes in the offer's zone, with its GPUs, that have room,
// or soon will, and launch the rest if the group has the headroom. The cheapest launches win.
//
// Ties: fewer nodes, then the offer that is listed first.

#include "scale/plan.hpp"

namespace weir::scale {

struct GangPlan {
  /// Those that exist already.
  std::vector<NodeId> nodes;
  std::vector<Launch> launches;
};

/// Whether the request needs more than one node of any type that the pool could rent.
bool is_gang(const Request& request, const schedule::PoolPolicy& pool);

/// Whether a node of `shape` could be among the request's, beside nodes of `target`.
bool can_join(const Request& request, const Shape& shape, const Shape& target);

/// `ready` has, by group, the nodes that take jobs now. Nothing if no group could come to enough nodes.
std::optional<GangPlan> plan_gang(const Request& request, const schedule::PoolPolicy& pool,
                                  const ByName<Supply>& supplies, const ByName<std::vector<OpenNode>>& ready);

}  // namespace weir::scale
