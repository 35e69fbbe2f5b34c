#pragma once

// The packing experiment: pods arrive in order and never leave, and one that fits nowhere is dropped.

#include <functional>
#include <span>

#include "model/demand.hpp"
#include "replay/summary.hpp"

namespace weir::replay {

/// The scheduler's own fittings, and the published baseline.
enum class Packer : std::uint8_t { Tight, Best, Worst, Fgd };
constexpr auto names(Packer /*tag*/) {
  return words("tight", "best", "worst", "fgd");
}

struct PodPlace {
  /// Its index among the nodes.
  std::size_t node;
  std::vector<int> gpus;

  bool operator==(const PodPlace&) const = default;
};

/// For each pod, its place, or nothing if it was dropped.
using Packing = std::vector<std::optional<PodPlace>>;

/// `on_progress`, if set, is told how many pods have arrived.
Packing pack(std::span<const Shape> nodes, std::span<const Demand> pods, Packer packer,
             const std::function<void(std::size_t)>& on_progress = {});

/// Percentages are of all the nodes' GPUs.
struct PackingSummary {
  static constexpr bool kPrintsEmptyFields = true;

  Packer fitting = Packer::Tight;
  std::int64_t nodes = 0;
  std::int64_t gpus = 0;
  std::int64_t pods = 0;
  std::int64_t placed = 0;
  std::int64_t dropped = 0;
  Figure arrived_percent;
  Figure allocated_percent;
  /// The mean over the arrivals that bring what has arrived to 100%, rounded; or, if one leaps over that,
  /// what is allocated after it. Nothing if less arrives.
  std::optional<Figure> allocated_at_100_percent;

  static void describe(auto& field) {
    field("fitting", &PackingSummary::fitting);
    field("nodes", &PackingSummary::nodes);
    field("gpus", &PackingSummary::gpus);
    field("pods", &PackingSummary::pods);
    field("placed", &PackingSummary::placed);
    field("dropped", &PackingSummary::dropped);
    field("arrivedPercent", &PackingSummary::arrived_percent);
    field("allocatedPercent", &PackingSummary::allocated_percent);
    field("allocatedAt100Percent", &PackingSummary::allocated_at_100_percent);
  }
};

/// Some node must have a GPU.
PackingSummary summarise(std::span<const Shape> nodes, std::span<const Demand> pods, Packer packer,
                         const Packing& packing);

}  // namespace weir::replay
