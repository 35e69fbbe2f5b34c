#include "control/policies.hpp"

namespace weir::control {

schedule::PoolPolicy declared_policy(const Configuration& configuration, const Pool& pool) {
  schedule::PoolPolicy policy{.name = pool.metadata.name,
                              .auxiliary_places = pool.spec.auxiliary_places_per_node};
  for (const std::string& name : pool.spec.node_groups) {
    const NodeGroupSpec& spec = configuration.groups.at(name).spec;
    schedule::GroupPolicy& group = policy.groups.emplace_back(name, spec.is_rented());
    for (const InstanceType& type : spec.instance_types) group.declared.push_back(type.shape());
  }
  return policy;
}

bool is_paused(const State& state, const NodeGroup& group) {
  return group.boot_failures.paused_until > state.now;
}

std::vector<Offer> open_offers(const State& state, const NodeGroup& group) {
  const LiveGroup& live = state.groups.at(group.metadata.name);
  if (!live.offers || is_paused(state, group)) return {};
  std::vector<Offer> offers = *live.offers;
  std::erase_if(offers, [&](const Offer& offer) {
    const auto refused = live.refusals.find(offer.type.name);
    return refused != live.refusals.end() && refused->second.next_at > state.now;
  });
  return offers;
}

int headroom(const State& state, const NodeGroup& group) {
  if (!group.spec.is_rented()) return 0;
  const LiveGroup& live = state.groups.at(group.metadata.name);
  const int room = std::max(group.spec.max_nodes.value_or(0) - static_cast<int>(live.nodes.size()), 0);
  if (!group.boot_failures.paused_until) return room;
  // After a pause, one node at a time has to show that booting works again.
  const auto booting = [&](NodeId node) { return !state.nodes.at(node).stored.ready_at; };
  return std::ranges::any_of(live.coming, booting) ? 0 : std::min(room, 1);
}

ByName<scale::Supply> current_supplies(const State& state) {
  ByName<scale::Supply> supplies;
  for (const auto& [name, group] : state.configuration.groups) {
    scale::Supply& supply =
        supplies[name] = {.offers = open_offers(state, group), .headroom = headroom(state, group)};
    for (const NodeId id : state.groups.at(name).coming) {
      const LiveNode& node = state.nodes.at(id);
      supply.coming.push_back({.id = id, .shape = node.stored.shape(), .used = node.used});
    }
  }
  return supplies;
}

schedule::Policies current_policies(const State& state, const ByName<scale::Supply>& supplies) {
  schedule::Policies policies;
  for (const auto& [name, pool] : state.configuration.pools) {
    schedule::PoolPolicy& policy = policies[name] = declared_policy(state.configuration, pool);
    for (schedule::GroupPolicy& group : policy.groups) {
      const scale::Supply& supply = supplies.at(group.name);
      for (const Offer& offer : supply.offers) group.rentable.push_back(offer.type.shape());
      if (supply.headroom > 0) group.obtainable = group.rentable;
      for (const scale::ComingNode& node : supply.coming) {
        if (node.used == Claim{}) group.obtainable.push_back(node.shape);
      }
    }
  }
  return policies;
}

}  // namespace weir::control
