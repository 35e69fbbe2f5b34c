#pragma once

#include <algorithm>
#include <array>

#include "schedule/shelf.hpp"

namespace weir::schedule {

/// Nodes of one group and one shape are of one kind. Kinds are numbered from 0, and never forgotten.
using KindId = std::size_t;

/// What a job would hold on a node of one kind.
struct Option {
  KindId kind;
  Claim claim;
};

/// A value for each hundredth of a GPU.
template <class T>
using ByLevel = std::array<T, 100>;

/// Where a share belongs in a ByLevel.
constexpr std::size_t level_index(GpuAmount share) {
  return static_cast<std::uint32_t>(share.units()) / 10;
}

/// What is free on the nodes of one kind, node by node and in total.
class Stock {
 public:
  /// Where a node is kept, until it is removed.
  struct Place {
    std::size_t shelf;
    std::size_t slot;
  };

  explicit Stock(Shape shape) : shape_(std::move(shape)), shelves_(shape_.gpus.count + 1) {}

  Place add(NodeId node, Room room);
  void remove(NodeId node, Place place);

  const Shape& shape() const { return shape_; }
  GpuAmount free_gpus() const { return free_gpus_; }
  /// How many nodes have no GPU in use.
  int idle_nodes() const { return shelves_.back().nodes(); }
  /// How many partly used GPUs have each amount free.
  const ByLevel<int>& open_gpus() const { return open_gpus_; }

  enum class Order : std::uint8_t { FullestFirst, EmptiestFirst };

  /// Calls `visit` with all the peers whose room holds the claim, for as long as it returns true. The order
  /// is by whole GPUs free, and is otherwise arbitrary.
  void for_each_holding(const Claim& claim, int auxiliary_places, Order order, const auto& visit) const {
    Shelf::Reach need{.cpus = claim.cpus, .memory = claim.memory};
    if (claim.auxiliary_places > 0) need.auxiliary_jobs = auxiliary_places - claim.auxiliary_places;
    const int fewest = is_share(claim.gpus) ? 0 : devices_of(claim.gpus);
    const int most = shape_.gpus.count;
    for (int step = 0; step <= most - fewest; ++step) {
      const int whole_gpus = order == Order::FullestFirst ? fewest + step : most - step;
      need.share = whole_gpus == 0 ? claim.gpus : GpuAmount();
      if (shelves_[whole_gpus].nodes() > 0 && !shelves_[whole_gpus].for_each(need, visit)) return;
    }
  }

  /// Up to `count` nodes: those with the most whole GPUs free, then with the most of all else, then the
  /// oldest.
  std::vector<NodeId> emptiest(int count) const;

 private:
  void tally(const Peers& peers, int nodes);

  Shape shape_;
  /// By the number of whole GPUs free.
  std::vector<Shelf> shelves_;
  GpuAmount free_gpus_;
  ByLevel<int> open_gpus_{};
};

}  // namespace weir::schedule
