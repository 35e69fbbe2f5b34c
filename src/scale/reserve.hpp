#pragma once

// Decides what to rent for a group's minimum and its warm reserve.
//
// Assumptions: TFLOPS and GPU memory add up across nodes, and a GPU whose figures are unknown gives neither.
//
// It searches the mixes of the group's types, each by its cheapest offer, and leaves a branch once that
// cannot beat the best so far. The search is bounded, and tries the types that give most for their price
// first.
//
// Ties: the mix found first.

#include "scale/plan.hpp"

namespace weir::scale {

/// Nodes, and what their free GPUs give.
struct Capacity {
  int nodes = 0;
  std::int64_t tflops = 0;
  Bytes gpu_memory;

  /// Of this much of a node's GPUs. It counts as a node only if `is_empty`.
  static Capacity of(const Shape& shape, GpuAmount free, bool is_empty);

  Capacity& operator+=(const Capacity& other);
  /// What this has and `other` lacks.
  Capacity beyond(const Capacity& other) const;
  bool operator==(const Capacity&) const = default;
};

/// The cheapest offers that give `lacking` within the headroom or, if none do, those that come nearest.
std::vector<Offer> plan_reserve(const Capacity& lacking, const Supply& supply);

}  // namespace weir::scale
