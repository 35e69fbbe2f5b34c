#pragma once

// Fragmentation gradient descent, the published baseline: Weng et al., "Beware of Fragmentation", USENIX ATC
// 2023. It is here to be measured against, and the server does not use it.
//
// Assumptions
//   - The whole list of pods is known in advance.
//
// Steps
//   1. The typical pods are the commonest shapes that make up 95% of the list. Memory is no part of a shape.
//   2. A node's fragmentation is the free GPU capacity that a typical pod could not use, on average. All of
//   it
//      is useless to a pod that cannot run there, or that wants no GPU.
//   3. A placement scores from 0 to 100, by a sigmoid of the fall in fragmentation. The highest wins.
//
// Ties, which are common since scores are whole numbers, go to the first node and then to its first GPU.

#include <tuple>

#include "replay/bins.hpp"

namespace weir::replay {

class Fgd {
 public:
  /// `bins` must outlive it.
  Fgd(Bins& bins, std::span<const Demand> pods);

  std::optional<Choice> choose(const Demand& pod);
  /// To be called once a pod has been put in the bin.
  void refresh(std::size_t bin);

 private:
  /// CPUs, the amount of each GPU, the number of GPUs, and their models.
  using PodShape = std::tuple<Cpus, GpuAmount, int, std::string>;

  struct Score {
    int points;
    GpuAmount level;
  };
  /// By bin, for as long as the bin stays as it is.
  using Scores = std::vector<std::optional<Score>>;

  struct Typical {
    Claim claim;
    std::vector<bool> allowed_kinds;
    std::int64_t pods;
  };

  static PodShape shape_of(const Demand& pod);
  /// Times the number of typical pods, which keeps it whole.
  std::int64_t fragmentation(schedule::KindId kind, const schedule::Room& room) const;
  Score score(const Bin& bin, const Claim& claim) const;

  Bins* bins_;
  std::vector<Typical> typical_;
  std::int64_t typical_pods_ = 0;
  /// For the commonest shapes.
  std::map<PodShape, Scores> remembered_;
};

}  // namespace weir::replay
