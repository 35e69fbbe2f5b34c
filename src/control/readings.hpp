#pragma once

#include "model/hardware.hpp"
#include "model/ids.hpp"

namespace weir::control {

/// What a node has lately measured of its GPUs. None of it is stored.
struct Readings {
  std::vector<GpuSample> latest;
  Time taken_at;
  /// After this they are missing data.
  Time fresh_until;
  /// For the ranks whose GPUs have been idle in every sample for a while: since when.
  std::map<AttemptId, Time> idle_since;
};

}  // namespace weir::control
