#pragma once

#include <functional>
#include <span>
#include <unordered_map>

#include "model/ids.hpp"
#include "model/pool.hpp"
#include "schedule/mix.hpp"
#include "schedule/room.hpp"
#include "schedule/stock.hpp"

namespace weir::schedule {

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

/// The nodes that take jobs, by kind and by what is free on them. Its answers depend on what it holds, and
/// not on the order in which that was put.
class NodeIndex {
 public:
  KindId add_kind(const Shape& shape);

  /// Adds the node, or moves it.
  void put(NodeId node, KindId kind, Room room);
  /// Does nothing if the node is not here.
  void erase(NodeId node);

  /// The node that the fitting prefers. Nothing only if no allowed node has room. Ties go to the older node.
  ///
  /// `best` leaves the least of GPUs, then of CPUs, then of memory; among equals, a job without GPUs joins
  /// the most of its like. `worst` takes the node with the largest part of its GPUs free, which for a node
  /// without any is all; among equals, a job without GPUs joins the fewest. Both put a share on the node's
  /// fullest GPU that holds it. For `tight`, see tight.hpp.
  std::optional<Fit> choose(const Search& search) const;
  /// How many nodes have room for the option, counting no further than `enough`.
  int count(const Option& option, int auxiliary_places, int enough) const;
  /// Up to `count` nodes of the kind, those with the most whole GPUs free first.
  std::vector<NodeId> emptiest(KindId kind, int count) const;

 private:
  struct Entry {
    KindId kind;
    Stock::Place place;
  };

  /// By KindId.
  std::vector<Stock> stocks_;
  /// By the value of the NodeId.
  std::unordered_map<std::int64_t, Entry> nodes_;
};

}  // namespace weir::schedule
