#include "control/retirement.hpp"

#include "control/health.hpp"
#include "control/markets.hpp"
#include "control/nodes.hpp"
#include "control/recalls.hpp"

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

std::optional<std::string> why_retiring(const State& state, const LiveNode& node, Alarm& alarm) {
  const Node& stored = node.stored;
  const NodeGroup& group = state.configuration.groups.at(stored.group);
  const std::optional<Time>& closes_at = stored.launch.value().offer.closes_at;
  if (stored.rental.is_reclaimed) return "its provider is taking it back";
  if (stored.rental.is_trial && stored.ready_at) return "it has proved that its group can launch";
  if (is_quarantined(stored)) return stored.spec.drain_reason;
  // An engine cannot be kept from a node without being asked to empty it.
  if (stored.is_managed() && stored.spec.drained) return "it is drained";
  if (stored.rental.is_vacated) return "mostly empty, so its jobs move to cheaper nodes";
  if (group.phase == Phase::Suspended) return "its group is suspended";
  if (group.phase == Phase::Deleting) return "its group is being deleted";
  if (state.groups.at(stored.group).surplus.contains(stored.id))
    return fmt::format("over the group's maxNodes of {}", group.spec.max_nodes.value_or(0));
  if (is_outdated(state, node)) return "its group's launch settings have changed";
  if (closes_at && alarm.due(*closes_at - closing_time(state, stored.group)))
    return fmt::format("its reservation is taken back at {}", *closes_at);
  return std::nullopt;
}

}  // namespace

void tend_retirement(State& state, LiveNode& node, Alarm& alarm) {
  node.retiring = why_retiring(state, node, alarm);
  if (node.retiring && node.attempts.empty()) release(state, node, *node.retiring);
}

bool is_outdated(const State& state, const LiveNode& node) {
  const NodeGroupSpec& group = state.group_spec(node);
  const LaunchRequest& launch = node.stored.launch.value();
  const auto type = std::ranges::find(group.instance_types, launch.type().name, &InstanceType::name);
  return launch.settings != group.launch_settings() ||
         std::ranges::count(group.purchase, launch.offer.purchase) == 0 ||
         type == group.instance_types.end() || type->shape() != launch.type().shape() ||
         type->currency != launch.type().currency || type->accelerator != launch.type().accelerator;
}

void pick_surplus(State& state) {
  for (const auto& [name, group] : state.configuration.groups) {
    if (!group.spec.is_rented()) continue;
    LiveGroup& live = state.groups.at(name);
    const int excess = std::max(live.kept_nodes() - group.spec.max_nodes.value_or(0), 0);
    if (std::ssize(live.surplus) == excess) continue;
    state.to_review.insert(live.surplus.begin(), live.surplus.end());
    live.surplus = least_useful(state, live, excess);
    state.to_review.insert(live.surplus.begin(), live.surplus.end());
  }
}

void note_reclaim(State& state, LiveNode& node) {
  if (std::exchange(node.stored.rental.is_reclaimed, true)) return;
  state.save(node);
  note_refusal(state, node.stored, {.refusal = Refusal::NoCapacity, .message = "a node was taken back"});
  recall_all(state, node, Cause::Interrupted,
             fmt::format("the provider took the node {} back", node.stored.name));
}

void observe(State& state, const observation::NoticeGiven& given) {
  LiveNode* node = find_node(state, state.nodes_by_connection, given.connection);
  if (node == nullptr || !node->stored.is_rented() || node->stored.rental.is_reclaimed) return;
  state.record(*node, "interrupted", fmt::format("its provider takes it back in {}", given.notice.left));
  note_reclaim(state, *node);
}

}  // namespace weir::control
