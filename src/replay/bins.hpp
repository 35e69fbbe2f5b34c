#pragma once

#include <span>

#include "schedule/stock.hpp"

namespace weir::replay {

/// A node in a packing, device by device.
struct Bin {
  schedule::KindId kind = 0;
  /// What is free on each GPU.
  std::vector<GpuAmount> gpus;
  schedule::Room room;
};

/// Where a pod is to go.
struct Choice {
  std::size_t bin;
  /// What is free, before it, on each GPU to take.
  GpuAmount level;
};

/// A pod claims the same on any node.
Claim claim_of(const Demand& pod);

/// Nodes that pods are put on, and never leave.
class Bins {
 public:
  explicit Bins(std::span<const Shape> nodes);

  /// In the order of the nodes.
  std::span<const Bin> all() const { return bins_; }
  /// By KindId.
  std::span<const Shape> kinds() const { return kinds_; }
  /// Whether each kind has a model that `models` allows. The answer lasts as long as this does.
  const std::vector<bool>& kinds_allowed_by(const std::string& models);

  /// The claim must fit. Takes the first GPUs of the chosen level, and gives their indexes.
  std::vector<int> put(const Claim& claim, Choice choice);

 private:
  std::vector<Shape> kinds_;
  std::vector<Bin> bins_;
  std::map<std::string, std::vector<bool>> allowed_kinds_;
};

}  // namespace weir::replay
