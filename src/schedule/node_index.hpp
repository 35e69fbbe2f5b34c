#pragma once

#include <functional>
#include <map>
#include <set>
#include <span>

#include "model/ids.hpp"
#include "model/pool.hpp"
#include "schedule/mix.hpp"
#include "schedule/room.hpp"

namespace weir::schedule {

/// Nodes of one group and one shape are of one kind. Kinds are numbered from 0, and never forgotten.
using KindId = std::size_t;

/// What a job would hold on a node of one kind.
struct Option {
  KindId kind;
  Claim claim;
};

/// One search for one node.
struct Search {
  std::span<const Option> options;
  Fitting fitting = Fitting::Best;
  int auxiliary_places = 0;
  /// What the pool has been asked for, this job included.
  const Mix& mix;
  /// If set, only the nodes that it accepts count.
  std::function<bool(NodeId)> allows;
};

struct Fit {
  NodeId node;
  Claim claim;
  /// For a share: what is free, before it, on the GPU to take.
  GpuAmount level = kWholeGpu;
};

/// The nodes that take jobs, by kind and by what is free on them.
class NodeIndex {
 public:
  KindId add_kind(const Shape& shape);

  /// Adds the node, or moves it.
  void put(NodeId node, KindId kind, Room room);
  /// Does nothing if the node is not here.
  void erase(NodeId node);

  /// The node that the fitting prefers. Nothing only if no allowed node has room. Ties go to the older node.
  std::optional<Fit> choose(const Search& search) const;
  /// How many nodes have room for the option, counting no further than `enough`.
  int count(const Option& option, int auxiliary_places, int enough) const;
  /// Up to `count` nodes of the kind, those with the most whole GPUs free first.
  std::vector<NodeId> emptiest(KindId kind, int count) const;

 private:
  struct Kind {
    Shape shape;
    std::map<Room, std::set<NodeId>> rooms;
  };

  std::vector<Kind> kinds_;
  std::map<NodeId, std::pair<KindId, Room>> nodes_;
};

}  // namespace weir::schedule
