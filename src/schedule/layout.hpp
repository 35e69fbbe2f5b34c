#pragma once

// The ways in which a request can be laid over a pool's nodes, and the search for free seats.
//
// The nodes of a gang are of one group and zone, and have one model of GPU. Those that make up a total also
// have one number of GPUs. Static nodes come before rented ones, and then fewer nodes before more.

#include "schedule/cluster.hpp"

namespace weir::schedule {

struct Layout {
  bool rented = false;
  /// It takes this many nodes, each by any of these options.
  int nodes = 1;
  std::vector<Option> each;
  /// And, if there are any, one more node by one of these.
  std::vector<Option> rest;
  /// The most that this comes to.
  GpuAmount gpus;

  int all_nodes() const { return nodes + (rest.empty() ? 0 : 1); }
  /// A node that could take any part of it can take this one.
  std::span<const Option> smallest_part() const { return rest.empty() ? each : rest; }
};

enum class Handicaps : std::uint8_t { Count, Overlook };

/// The best first. Kinds that have no nodes now are included.
std::vector<Layout> layouts_of(const Request& request, const PoolPolicy& pool, const std::vector<Kind>& kinds,
                               Handicaps handicaps = Handicaps::Count);

/// The claim of the option for this kind, or null.
const Claim* claim_for(std::span<const Option> options, KindId kind);

using NodeFilter = std::function<bool(NodeId)>;

/// Seats that are free now, on nodes that `allows` accepts if it is set: all that the layout takes, or none.
std::optional<std::vector<Seat>> find_seats(const Cluster& cluster, const PoolShare& pool,
                                            const Layout& layout, const NodeFilter& allows);

/// Whether `find_seats` would find any, on all nodes and with this many auxiliary places. It is much cheaper.
bool has_room(const Cluster& cluster, const Layout& layout, int auxiliary_places);

/// The claim, which must fit beside `load`, on the fullest GPU that holds it or on ones that are free.
Seat seat_beside(const Cluster& cluster, const Host& host, const Load& load, const Claim& claim);

}  // namespace weir::schedule
