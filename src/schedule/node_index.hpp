#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "model/hardware.hpp"
#include "model/ids.hpp"
#include "model/resource.hpp"

namespace weir::schedule {

/// What is free on a node. Best fit prefers the least, in this order.
struct Slack {
  int gpus = 0;
  Cpus cpus;
  Bytes memory;

  auto operator<=>(const Slack&) const = default;
};

Slack slack_of(const Shape& shape, const Claim& used);

/// One job's search for a node.
struct Search {
  const Demand& demand;
  int auxiliary_places;
  /// Nodes that are held for other jobs. A job that claims no GPU, CPU or memory may still use them.
  const std::set<NodeId>& reserved;
};

struct Fit {
  Slack left;
  NodeId node;
  Claim claim;
};

/// The nodes that have joined, by group, by shape and by what is free on them. A search costs a logarithm for
/// each distinct shape, plus the nodes that have the GPUs free and yet must be passed over.
class NodeIndex {
 public:
  struct Entry {
    std::string group;
    Shape shape;
    Claim used;
    /// Whether it takes new jobs. One that does not still shows that its shape exists.
    bool accepting = false;

    bool operator==(const Entry&) const = default;
  };

  struct ShapeCount {
    Shape shape;
    std::size_t accepting;
  };

  void put(NodeId node, Entry entry);
  void erase(NodeId node);
  void take(const Fit& fit);

  /// The accepting node of `group` that would have the least left. Ties go to the older node.
  std::optional<Fit> best_fit(std::string_view group, const Search& search) const;
  /// How the job would fit this one node, if the node is in `group` and has room.
  std::optional<Fit> fit_on(NodeId node, std::string_view group, const Search& search) const;

  /// The accepting, unreserved node of this shape that has the most free.
  std::optional<std::pair<Slack, NodeId>> emptiest(std::string_view group, const Shape& shape,
                                                   const std::set<NodeId>& reserved) const;

  std::vector<ShapeCount> shapes(std::string_view group) const;

 private:
  struct SameShape {
    std::size_t count = 0;
    std::set<std::pair<Slack, NodeId>> accepting;
  };

  bool admits(NodeId node, const Claim& claim, const Search& search) const;

  std::map<NodeId, Entry> entries_;
  ByName<std::map<Shape, SameShape>> groups_;
};

}  // namespace weir::schedule
