#include "control/conditions.hpp"

#include "control/admission.hpp"
#include "control/groups.hpp"
#include "control/health.hpp"
#include "control/lifecycle.hpp"
#include "control/markets.hpp"
#include "control/nodes.hpp"
#include "control/retirement.hpp"
#include "model/text.hpp"

namespace weir::control {
namespace {

std::string why_kept(const State& state, const LiveNode& node) {
  if (!node.stored.is_rented() || !node.stored.idle_since) return "";
  const auto deadline = idle_deadline(state, node);
  if (!deadline) return "idle, and kept because scaleDownAfter is never";
  if (*deadline > state.now) return fmt::format("idle, and due to be given back at {}", *deadline);
  const NodeGroupSpec& group = state.group_spec(node);
  if (state.groups.at(node.stored.group).kept_nodes() > group.min_nodes)
    return group.warm ? "idle, and kept for the group's warm reserve" : "idle, and kept for a waiting gang";
  return fmt::format("idle, and kept for the group's minNodes of {}", state.group_spec(node).min_nodes);
}

}  // namespace

std::string why_drained(const Node& node) {
  const std::string& reason = node.spec.drain_reason;
  if (!is_quarantined(node)) return reason.empty() ? "drained" : "drained: " + reason;
  if (node.is_rented()) return reason + "; it goes when its jobs end";
  return fmt::format("{}; `weir resume {}` puts it back to work as it is", reason, node.name);
}

std::pair<NodeState, std::string> condition_of(const State& state, const LiveNode& node) {
  const Node& stored = node.stored;
  const std::string trouble = node.calls.error.empty() ? "" : "; the provider says: " + node.calls.error;
  if (stored.released_because) return {NodeState::Terminating, *stored.released_because + trouble};
  if (!stored.ready_at && !stored.instance && !stored.registration) {
    return {NodeState::Launching, "waiting for the provider to show its instance" + trouble};
  }
  if (stored.is_managed()) {
    if (!stored.ready_at) return {NodeState::Booting, "waiting for it to join, with all of its GPUs"};
    if (node.retiring) return {NodeState::Draining, *node.retiring + "; it goes when its jobs end"};
    return {NodeState::Ready, why_kept(state, node)};
  }
  if (!stored.registration) return {NodeState::Booting, "waiting for its agent"};
  if (const auto stage = pending_stage(stored))
    return {NodeState::Booting, fmt::format("running its {} scripts", *stage)};
  if (!is_whole(stored)) {
    return {stored.ready_at ? NodeState::Draining : NodeState::Booting,
            fmt::format("it reports {} of its {} GPUs", device_indexes(stored).size(),
                        stored.shape().gpus.count)};
  }
  if (stored.lost)
    return {NodeState::Unreachable, "silent for longer than lostAfter, so it has lost its jobs"};
  if (!node.connection)
    return {NodeState::Unreachable,
            fmt::format("its agent has not been heard since {}", node.link_changed_at)};
  if (stored.spec.drained) return {NodeState::Draining, why_drained(stored)};
  if (!node.strays.empty()) return {NodeState::Draining, "it is ending jobs that it should no longer run"};
  if (node.retiring) return {NodeState::Draining, *node.retiring + "; it goes when its jobs end"};
  if (!is_accepting(state, node))
    return {NodeState::Draining, "it no longer reports a GPU that one of its jobs holds"};
  return {NodeState::Ready, why_kept(state, node)};
}

int ready_nodes(const State& state, const LiveGroup& group) {
  return static_cast<int>(std::ranges::count_if(group.nodes, [&](NodeId id) {
    const LiveNode& node = state.nodes.at(id);
    if (!node.stored.is_managed()) return is_accepting(state, node);
    return node.stored.ready_at && !node.stored.released_because && !node.retiring;
  }));
}

std::vector<std::string> errors_of(const State& state, const NodeGroup& group) {
  const LiveGroup& live = state.groups.at(group.metadata.name);
  std::vector<std::string> errors = obstacles_to_renting(state, group);
  if (group.boot_failures.in_a_row > 0 && !is_paused(state, group))
    errors.push_back("a node failed to boot: " + group.boot_failures.last);
  if (!live.resize_calls.error.empty()) errors.push_back("its provider says: " + live.resize_calls.error);
  for (const auto& [site, sweep] : state.sweeps) {
    const auto is_there = [&](const Market& market) { return market.offer.site == site; };
    if (sweep.calls.failures >= kFailuresWorthTelling && std::ranges::any_of(live.markets, is_there))
      errors.push_back("its provider's instances cannot be listed: " + sweep.calls.error);
  }
  const auto present = live.joined.size() - live.silent.size();
  if (!group.spec.is_rented() && std::cmp_less(present, group.spec.min_nodes)) {
    errors.push_back(fmt::format("{} of the {} that it expects are connected", present,
                                 counted(group.spec.min_nodes, "node")));
  }
  if (std::ranges::any_of(live.silent, [&](NodeId id) { return state.nodes.at(id).silent_with_group; })) {
    errors.emplace_back("most of its nodes fell silent together; check the network and the server's address");
  }
  for (const NodeId id : live.nodes) {
    const LiveNode& node = state.nodes.at(id);
    if (node.renewal_calls.failures >= kFailuresWorthTelling && !node.stored.released_because) {
      errors.push_back(fmt::format(
          "the time at which its provider releases {} cannot be moved, and its jobs would end with it: {}",
          node.stored.name, node.renewal_calls.error));
    }
    if (node.calls.failures < kFailuresWorthTelling) continue;
    errors.push_back(fmt::format("{} calls about {} have failed, and it may be costing money: {}",
                                 node.calls.failures, node.stored.name, node.calls.error));
  }
  return errors;
}

NodeGroupState state_of(const State& state, const NodeGroup& group) {
  const LiveGroup& live = state.groups.at(group.metadata.name);
  const bool has_failed = !live.offer_calls.error.empty();
  const auto has_node = [&](auto is_such) {
    return std::ranges::any_of(live.nodes, [&](NodeId id) { return is_such(state.nodes.at(id)); });
  };
  switch (group.phase) {
    case Phase::Creating: return has_failed ? NodeGroupState::CreateFailed : NodeGroupState::Creating;
    case Phase::Updating: return has_failed ? NodeGroupState::UpdateFailed : NodeGroupState::Updating;
    case Phase::Resuming: return NodeGroupState::Resuming;
    case Phase::Suspended: return live.nodes.empty() ? NodeGroupState::Suspended : NodeGroupState::Suspending;
    case Phase::Deleted: return NodeGroupState::Deleted;
    case Phase::Deleting:
      return has_node([](const LiveNode& node) { return node.calls.failures >= kFailuresWorthTelling; })
                 ? NodeGroupState::DeleteFailed
                 : NodeGroupState::Deleting;
    case Phase::Active: break;
  }
  if (is_paused(state, group)) return NodeGroupState::Paused;
  const bool is_replacing =
      group.spec.is_rented() && has_node([&](const LiveNode& node) { return is_outdated(state, node); });
  return is_replacing ? NodeGroupState::Updating : NodeGroupState::Active;
}

bool is_in_service(const Node& node) {
  return node.ready_at && !node.released_because && !node.is_managed();
}

}  // namespace weir::control
