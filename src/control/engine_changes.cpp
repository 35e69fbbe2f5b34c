#include "control/engine_changes.hpp"

#include "control/engine_views.hpp"

namespace weir::control {
namespace {

Result<> check_groups(const Configuration& next, const Pool& pool) {
  const std::optional<EngineSpec>& engine = pool.spec.engine;
  for (const std::string& name : pool.spec.node_groups) {
    const NodeGroupSpec& group = next.groups.at(name).spec;
    if (group.is_managed() && !engine)
      return fail_at("spec.nodeGroups",
                     "the nodes of {} run no agent, so only a pool on Kubernetes can list it", name);
    if (!engine) continue;
    if (!group.is_managed())
      return fail_at("spec.nodeGroups",
                     "a pool on Kubernetes lists only groups of the provider eks, and {} is of {}", name,
                     group.provider);
    if (engine->price_per_gpu_hour && engine->currency != group.instance_types.front().currency)
      return fail_at("spec.engine.currency", "the prices of {} are in {}; a pool must keep to one currency",
                     name, group.instance_types.front().currency);
    for (const auto& [other_name, other] : next.pools) {
      if (other_name != pool.metadata.name && std::ranges::count(other.spec.node_groups, name) > 0)
        return fail_at("spec.nodeGroups", "pool {} lists {} already, and a managed group serves one pool",
                       other_name, name);
    }
  }
  return {};
}

bool is_same_way(const EngineSpec& one, const EngineSpec& other) {
  if (one.kubernetes) return one.kubernetes->kubeconfig == other.kubernetes->kubeconfig;
  return one.login()->command_prefix == other.login()->command_prefix &&
         one.login()->account_prefix == other.login()->account_prefix;
}

/// A way to the engine that does not work must be open to mending.
bool would_lose_jobs(const State& state, const LiveEngine& live, const EngineSpec& wanted) {
  const bool is_same = is_same_place(live.settings, wanted);
  if (live.handovers.empty() || (is_same && is_same_way(live.settings, wanted))) return false;
  const auto is_there = [&](const auto& each) {
    return !state.jobs.at(each.second.job).attempts.back().handover->engine_id.empty();
  };
  return engine_trouble(live).empty() || live.settings.name() != wanted.name() ||
         (!is_same && std::ranges::any_of(live.handovers, is_there));
}

Result<> check_change(const State& state, const Pool& was, const PoolSpec& wanted) {
  const std::string& name = was.metadata.name;
  const auto is_in_pool = [&](const auto& each) { return each.second.spec().pool == name; };
  if (was.spec.engine.has_value() != wanted.engine.has_value() && std::ranges::any_of(state.jobs, is_in_pool))
    return fail_at("spec.engine",
                   "pool {} has unfinished jobs, so it cannot gain or lose an engine; make a new pool", name);
  if (!was.spec.engine) return {};
  if (wanted.engine && would_lose_jobs(state, state.engines.at(name), *wanted.engine)) {
    return fail_at("spec.engine",
                   "{} has jobs of pool {}, which this would lose; wait for them, or hold or cancel them",
                   was.spec.engine->name(), name);
  }
  for (const std::string& group : was.spec.node_groups) {
    if (std::ranges::count(wanted.node_groups, group) > 0 || state.groups.at(group).nodes.empty()) continue;
    return fail_at("spec.nodeGroups",
                   "the group {0} still has nodes; `weir suspend --group {0}` gives them back", group);
  }
  return {};
}

}  // namespace

Result<> check_engine_pool(const State& state, const Configuration& next, const Pool& pool) {
  WEIR_TRY(check_groups(next, pool));
  const auto was = state.configuration.pools.find(pool.metadata.name);
  return was == state.configuration.pools.end() ? Result<>() : check_change(state, was->second, pool.spec);
}

Result<> check_managed_change(const State& state, const NodeGroup& group, const NodeGroupSpec& wanted) {
  const NodeGroupSpec& was = group.spec;
  if (!was.is_managed()) return {};
  if (group.may_exist && (was.eks->region != wanted.eks->region || was.eks->cluster != wanted.eks->cluster))
    return fail_at("spec.eks", "its node group exists in the cluster {}; make a new group", was.eks->cluster);
  if (state.groups.at(group.metadata.name).nodes.empty() || what_nodes_are(was) == what_nodes_are(wanted))
    return {};
  return fail_at(
      "spec",
      "EKS cannot change what the nodes of a group are; `weir suspend --group {}` gives them back first",
      group.metadata.name);
}

}  // namespace weir::control
