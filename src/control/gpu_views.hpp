#pragma once

#include "control/state.hpp"
#include "model/gpu_map.hpp"

namespace weir::control {

struct GpuQuery {
  std::optional<std::string> pool;
  /// A part of the node's name or its group's.
  std::string search;
  /// Only nodes that have a GPU in this state.
  std::optional<GpuState> state;
  std::int64_t offset = 0;
  std::int64_t limit = 0;
};

/// By group, and then by name. Only the nodes that it gives are worked out in full.
GpuMap map_gpus(const State& state, const GpuQuery& query);

}  // namespace weir::control
