#pragma once

#include "control/state.hpp"
#include "model/node_status.hpp"

namespace weir::api {

struct PooledNode {
  NodeResource node;
  std::vector<std::string> pools;

  bool is_in(std::string_view pool) const { return std::ranges::count(pools, pool) > 0; }
  /// Whether a new job could get the GPU, if it were free.
  bool offers(const GpuStatus& gpu) const {
    return node.status.state == NodeState::Ready && gpu.fault.empty();
  }
};

/// Those that have joined and are not terminating, the engines' own included, by name.
std::vector<PooledNode> nodes_in_service(const control::State& state);

}  // namespace weir::api
