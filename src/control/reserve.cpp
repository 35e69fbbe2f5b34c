#include "control/reserve.hpp"

#include "control/budgets.hpp"
#include "control/instances.hpp"
#include "control/nodes.hpp"
#include "scale/reserve.hpp"

namespace weir::control {
namespace {

using scale::Capacity;

Capacity wanted_by(const NodeGroup& group) {
  const WarmReserve warm = group.spec.warm.value_or(WarmReserve{});
  return {.nodes = warm.nodes, .tflops = warm.tflops, .gpu_memory = warm.gpu_memory};
}

Capacity free_on(const State& state, const LiveNode& node, const std::set<NodeId>& awaited) {
  const NodeId id = node.stored.id;
  if (awaited.contains(id) ||
      !(is_accepting(state, node) || state.groups.at(node.stored.group).coming.contains(id)))
    return {};
  const Shape shape = node.stored.launch.value().type().shape();
  // One that boots is expected to bring all of its GPUs.
  const int offered =
      node.stored.ready_at ? static_cast<int>(device_indexes(node.stored).size()) : shape.gpus.count;
  return Capacity::of(shape, std::max(whole_gpus(offered) - node.used.gpus, GpuAmount()),
                      node.attempts.empty() && offered == shape.gpus.count);
}

/// It is counted only for a group that wants some.
Capacity free_in(const State& state, const NodeGroup& group, const std::set<NodeId>& awaited) {
  Capacity free;
  if (!group.spec.warm) return free;
  for (const NodeId id : state.groups.at(group.metadata.name).nodes)
    free += free_on(state, state.nodes.at(id), awaited);
  return free;
}

/// Whether other nodes would give what the group needs this one for, and clearly for less. An offer that was
/// lately refused does not count, or Weir would keep giving a node back only to rent it again.
bool is_too_dear(const State& state, const LiveNode& node, const Capacity& needed, scale::Supply supply) {
  constexpr Duration kLately = 1h;
  const Offer& bought = node.stored.launch.value().offer;
  const ByName<Calls>& refusals = state.groups.at(node.stored.group).refusals;
  std::erase_if(supply.offers, [&](const Offer& offer) {
    const auto refusal = refusals.find(offer.key());
    return refusal != refusals.end() && refusal->second.next_at > state.now - kLately;
  });
  ++supply.headroom;
  Capacity given;
  Money price;
  for (const Offer& offer : scale::plan_reserve(needed, supply)) {
    given += Capacity::of(offer.type.shape(), whole_gpus(offer.type.gpus.count), true);
    price += supply.weighed_price(offer);
  }
  return !is_reserved(bought.purchase) && needed.beyond(given) == Capacity{} &&
         price < bought.price_per_hour().part(4, 5);
}

}  // namespace

void give_back_expired(State& state, const NodeGroup& group, const scale::Supply& supply,
                       const std::set<NodeId>& awaited) {
  const LiveGroup& live = state.groups.at(group.metadata.name);
  if (!group.spec.scale_down_after.value_or(Timeout{}).length) {
    for (const NodeId id : live.idle) {
      if (!awaited.contains(id)) set_sponsor(state, state.nodes.at(id), "");
    }
  }
  if (live.expired.empty()) return;
  const Capacity wanted = wanted_by(group);
  Capacity free = free_in(state, group, awaited);
  int spare = live.kept_nodes() - group.spec.min_nodes;
  std::vector<NodeId> expired(live.expired.begin(), live.expired.end());
  std::ranges::stable_sort(expired, std::greater(), [&](NodeId id) {
    return state.nodes.at(id).stored.launch.value().offer.price_per_hour();
  });
  for (const NodeId id : expired) {
    if (awaited.contains(id)) continue;
    LiveNode& node = state.nodes.at(id);
    const Capacity without = free.beyond(free_on(state, node, awaited));
    if (spare <= 0 || wanted.beyond(without) != wanted.beyond(free)) {
      set_sponsor(state, node, "");
      Capacity needed = wanted.beyond(without);
      needed.nodes = std::max(needed.nodes, 1 - spare);
      if (!is_too_dear(state, node, needed, supply)) continue;
      release(state, node, "idle, and a cheaper node will do for what the group keeps");
      return;
    }
    release(
        state, node,
        fmt::format("idle for the scaleDownAfter of {}", group.spec.scale_down_after.value_or(Timeout{})));
    free = without;
    --spare;
  }
}

void keep_reserve(State& state, const NodeGroup& group, const scale::Supply& supply,
                  const std::set<NodeId>& awaited) {
  Capacity lacking = wanted_by(group).beyond(free_in(state, group, awaited));
  const bool is_cold = lacking != Capacity{};
  lacking.nodes =
      std::max(lacking.nodes, group.spec.min_nodes - state.groups.at(group.metadata.name).kept_nodes());
  for (const Offer& offer : scale::plan_reserve(lacking, supply))
    launch(state, group, offer, {.why = is_cold ? "to keep the warm reserve" : "to keep minNodes"});
}

}  // namespace weir::control
