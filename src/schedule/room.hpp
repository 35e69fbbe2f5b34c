#pragma once

#include <vector>

#include "model/demand.hpp"

namespace weir::schedule {

/// What is free on a node, whichever devices that is on. Nodes of one kind with equal rooms are
/// interchangeable.
struct Room {
  int whole_gpus = 0;
  /// What is free on each GPU that is partly used, the least first. None is 0.
  std::vector<GpuAmount> shares;
  Cpus cpus;
  Bytes memory;
  /// Those that are taken, since how many there are depends on the pool that asks.
  int auxiliary_jobs = 0;

  /// An empty node's.
  static Room of(const Shape& shape);

  GpuAmount gpus() const;
  bool holds(const Claim& claim, int auxiliary_places) const;
  /// What is free on the fullest GPU that holds this share.
  GpuAmount tightest_for(GpuAmount share) const;
  /// `claim` must fit. A share goes on a GPU that has just `level` free.
  void take(const Claim& claim, GpuAmount level);

  auto operator<=>(const Room&) const = default;
};

}  // namespace weir::schedule
