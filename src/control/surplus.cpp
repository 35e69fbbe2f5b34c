#include "control/surplus.hpp"

#include "control/nodes.hpp"

namespace weir::control {
namespace {

/// The `count` nodes of the group that are cheapest to lose: not yet ready, or else with the fewest GPUs in
/// use.
std::set<NodeId> least_useful(const State& state, const LiveGroup& group, int count) {
  std::vector<NodeId> kept;
  std::ranges::set_difference(group.nodes, group.released, std::back_inserter(kept));
  std::ranges::stable_sort(kept, {}, [&](NodeId id) {
    const LiveNode& node = state.nodes.at(id);
    return std::tuple(node.stored.ready_at.has_value(), node.used.gpus, node.attempts.size());
  });
  return {kept.begin(), kept.begin() + count};
}

}  // namespace

void shed_surplus(State& state) {
  for (const auto& [name, group] : state.configuration.groups) {
    if (!group.spec.is_rented()) continue;
    LiveGroup& live = state.groups.at(name);
    const int max_nodes = group.spec.max_nodes.value_or(0);
    const int excess = std::max(live.kept_nodes() - max_nodes, 0);
    if (std::ssize(live.surplus) != excess) {
      state.to_review.insert(live.surplus.begin(), live.surplus.end());
      live.surplus = least_useful(state, live, excess);
      state.to_review.insert(live.surplus.begin(), live.surplus.end());
    }
    for (const NodeId id : live.surplus) {
      LiveNode& node = state.nodes.at(id);
      if (node.attempts.empty())
        release(state, node, fmt::format("over the group's maxNodes of {}", max_nodes));
    }
  }
}

}  // namespace weir::control
