#include "api/dialects/fleet.hpp"

#include "control/dependents.hpp"
#include "control/engine_views.hpp"
#include "control/views.hpp"

namespace weir::api {

std::vector<PooledNode> nodes_in_service(const control::State& state) {
  std::vector<PooledNode> nodes;
  for (const auto& [name, group] : state.groups) {
    const std::vector<std::string> pools = control::pools_over(state, name);
    for (const NodeId id : group.nodes) {
      const control::LiveNode& node = state.nodes.at(id);
      if (node.stored.ready_at && !node.stored.released_because)
        nodes.push_back({.node = control::present(state, node), .pools = pools});
    }
  }
  for (const NodeResource& node : control::engine_nodes(state))
    nodes.push_back({.node = node, .pools = {node.status.pool}});
  std::ranges::stable_sort(
      nodes, {}, [](const PooledNode& each) -> const std::string& { return each.node.metadata.name; });
  return nodes;
}

}  // namespace weir::api
