#pragma once

#include <vector>

#include "model/time.hpp"

namespace weir::replay {

/// When one zone had spot capacity. It starts with the replay, and repeats when it runs out.
struct SpotTrace {
  std::string zone;
  Duration tick{};
  /// Never empty.
  std::vector<bool> has_capacity;

  bool has_capacity_at(Duration elapsed) const {
    return has_capacity[(elapsed / tick) % has_capacity.size()];
  }
  /// The first moment from `elapsed` on at which it has none, if it ever lacks it.
  std::optional<Duration> next_shortage(Duration elapsed) const;
};

/// Reads `{"metadata": {"gap_seconds": N}, "data": [instances to be had at each tick]}`. The zone is the
/// file's name up to its first underscore or point.
Result<SpotTrace> read_spot_trace(const std::string& path);

}  // namespace weir::replay
