#include "control/policies.hpp"

#include "control/admission.hpp"
#include "control/engines.hpp"
#include "control/markets.hpp"

namespace weir::control {

schedule::PoolPolicy policy_of(const Configuration& configuration, const Pool& pool) {
  schedule::PoolPolicy policy{.name = pool.metadata.name,
                              .auxiliary_places = pool.spec.auxiliary_places_per_node,
                              .scheduler = pool.spec.scheduler};
  if (pool.spec.engine) {
    policy.has_engine = true;
    // Weir does not choose the nodes there, so it could not know whom to preempt.
    policy.scheduler.preemption = false;
    return policy;
  }
  for (const std::string& name : pool.spec.node_groups) {
    const NodeGroupSpec& spec = configuration.groups.at(name).spec;
    schedule::GroupPolicy& group = policy.groups.emplace_back(name, spec.is_rented());
    for (const InstanceType& type : spec.instance_types)
      group.declared.emplace_back(spec.labelled(type.shape())).group = name;
    group.most_nodes = spec.max_nodes;
    if (!spec.max_nodes && spec.min_nodes > 0) group.most_nodes = spec.min_nodes;
  }
  return policy;
}

void configure_scheduler(State& state) {
  const Configuration& configuration = state.configuration;
  schedule::Policies policies;
  for (const auto& [name, pool] : configuration.pools) policies.pools[name] = policy_of(configuration, pool);
  for (const auto& [name, workspace] : configuration.workspaces) policies.workspaces[name] = workspace.spec;
  for (const auto& [name, user] : configuration.users) policies.user_weights[name] = user.spec.weight;
  const auto is_gone = [&](const Usage& usage) {
    return !configuration.pools.contains(usage.pool) || !configuration.workspaces.contains(usage.workspace) ||
           !configuration.users.contains(usage.user);
  };
  for (const std::string& name : state.scheduler.forget(is_gone))
    state.journal.changes.usages[name] = std::nullopt;
  state.scheduler.configure(std::move(policies));
  configure_engines(state);
  reapply_all(state);
  // Their sponsors may have gained a budget, and their pools a longer grace.
  for (const auto& [token, id] : state.nodes_by_launch_token) state.to_review.insert(id);
  state.wants_pass = true;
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
    scale::Supply& supply = supplies[name] = {
        .headroom = headroom(state, group), .labels = group.spec.node_labels, .group = name};
    for (const Market* market : open_markets(state, group)) {
      supply.offers.push_back(market->offer);
      const Money weighed = weighed_price(state, group, *market);
      if (weighed != market->offer.price_per_hour()) supply.weighed_prices[market->key] = weighed;
    }
    for (const NodeId id : state.groups.at(name).coming)
      supply.coming.push_back(open_node(state, state.nodes.at(id)));
  }
  return supplies;
}

schedule::Prospects current_prospects(const State& state) {
  schedule::Prospects prospects;
  for (const auto& [name, group] : state.configuration.groups) {
    const LiveGroup& live = state.groups.at(name);
    if (!group.spec.is_rented() && live.coming.empty()) continue;
    schedule::Prospect& prospect = prospects[name] = {.headroom = headroom(state, group)};
    for (const Market* market : open_markets(state, group)) prospect.rentable.push_back(market->shape);
    for (const NodeId id : live.coming) {
      const LiveNode& node = state.nodes.at(id);
      if (!node.attempts.empty()) continue;
      Shape shape = state.shape_of(node);
      if (std::ranges::count(prospect.coming, shape) == 0) prospect.coming.push_back(std::move(shape));
    }
  }
  return prospects;
}

scale::OpenNode open_node(const State& state, const LiveNode& node) {
  scale::OpenNode open{.id = node.stored.id, .shape = state.shape_of(node)};
  const schedule::Host* host = state.scheduler.board().cluster.find_host(open.id);
  open.room = host == nullptr ? schedule::Room::of(open.shape) : host->load().room(open.shape, host->devices);
  return open;
}

}  // namespace weir::control
