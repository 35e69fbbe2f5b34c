#include "api/dialects/egs/envelope.hpp"
#include "api/dialects/fleet.hpp"
#include "control/lookup.hpp"
#include "model/offer.hpp"

namespace weir::api::egs {
namespace {

/// Rounded down, so that a request for as much is satisfied.
std::int64_t nominal_memory_of(const GpuStatus& gpu) {
  const Bytes memory = status_of_model(gpu.model).memory.value_or(gpu.memory.value_or(Bytes()));
  return memory.units() / gibibytes(1).units();
}

/// Of the workspaces that the caller may view.
std::vector<Json> allocations_on(const Call& call, const control::State& state, const NodeResource& node) {
  std::vector<Json> allocations;
  for (const JobId id : node.status.jobs) {
    const auto found = state.jobs.find(id);
    if (found == state.jobs.end() || !may(call.caller, Right::view(found->second.spec().workspace))) continue;
    const Attempt& attempt = found->second.attempts.back();
    const auto rank = std::ranges::find(attempt.ranks, node.metadata.name, &Rank::node_name);
    if (rank == attempt.ranks.end() || rank->claim.gpus == GpuAmount()) continue;
    const Duration since = attempt.assigned_at.time_since_epoch();
    allocations.push_back(Json::map(
        {{"gprName", id},
         {"sliceName", found->second.spec().workspace},
         {"totalGPUsAllocated", devices_of(rank->claim.gpus)},
         {"allocationTimeStamp", Json::map({{"seconds", std::to_string(since / 1s)},
                                            {"nanos", std::chrono::nanoseconds(since % 1s).count()}})}}));
  }
  return allocations;
}

Json present(const Call& call, const control::State& state, const PooledNode& pooled) {
  const NodeStatus& status = pooled.node.status;
  const auto group = state.configuration.groups.find(status.node_group);
  const Site site = group == state.configuration.groups.end() ? Site{.provider = ProviderKind::Static}
                                                              : site_of(group->second.spec);
  const auto is_free = [&](const GpuStatus& gpu) { return pooled.offers(gpu) && gpu.in_use == GpuAmount(); };
  const auto is_sound = [](const GpuStatus& gpu) { return gpu.fault.empty(); };
  const std::int64_t available = std::ranges::count_if(status.gpus, is_free);
  const bool is_healthy =
      status.state != NodeState::Unreachable && std::ranges::all_of(status.gpus, is_sound);
  const std::string_view standing = available > 0 ? "NODE_AVAILABLE" : "NODE_RESERVED";
  return Json::map({{"gpuNodeName", pooled.node.metadata.name},
                    {"gpuModelName", status.gpus.front().model},
                    {"gpuShape", status.gpus.front().model},
                    {"instanceType", status.instance_type},
                    {"clusterName", pooled.pools.empty() ? "" : pooled.pools.front()},
                    {"memory", nominal_memory_of(status.gpus.front())},
                    {"gpuCount", status.gpus.size()},
                    {"availableGPUs", available},
                    {"cloudProvider", site.provider},
                    {"cloud", site.provider},
                    {"region", site.region},
                    {"nodeHealth", is_healthy ? "Healthy" : "Unhealthy"},
                    {"gpuNodeStatus", standing},
                    {"gpuNodeState", standing},
                    {"simulated", status.gpus.front().simulated},
                    {"allocation", allocations_on(call, state, pooled.node)}});
}

Result<> list_nodes(Call& call) {
  return call.read([](Call& call, const control::State& state) {
    std::vector<Json> managed;
    std::vector<Json> unmanaged;
    for (const PooledNode& each : nodes_in_service(state)) {
      if (!each.node.status.gpus.empty())
        (each.pools.empty() ? unmanaged : managed).push_back(present(call, state, each));
    }
    return reply(call, Json::map({{"managedNodes", managed}, {"unmanagedNodes", unmanaged}}));
  });
}

/// What the pool has, and what it could rent, a line for each type.
void add_kinds(const control::State& state, const Pool& pool, std::span<const PooledNode> nodes,
               std::vector<Json>& items) {
  std::map<std::pair<std::string, Gpus>, std::pair<GpuStatus, int>> kinds;
  for (const PooledNode& each : nodes) {
    const NodeStatus& status = each.node.status;
    if (!each.is_in(pool.metadata.name) || status.gpus.empty()) continue;
    const Gpus gpus{.model = status.gpus.front().model, .count = static_cast<int>(status.gpus.size())};
    ++kinds.try_emplace({status.instance_type, gpus}, status.gpus.front(), 0).first->second.second;
  }
  for (const std::string& group : pool.spec.node_groups) {
    for (const InstanceType& type : state.configuration.groups.at(group).spec.instance_types) {
      const auto is_seen = [&](const auto& each) { return each.first.first == type.name; };
      if (type.gpus.count > 0 && std::ranges::none_of(kinds, is_seen))
        kinds.try_emplace({type.name, type.gpus}, GpuStatus{.model = type.gpus.model}, 0);
    }
  }
  for (const auto& [kind, found] : kinds) {
    items.push_back(Json::map({{"clusterName", pool.metadata.name},
                               {"instanceType", kind.first},
                               {"gpuShape", kind.second.model},
                               {"memoryPerGpu", nominal_memory_of(found.first)},
                               {"gpuPerNode", kind.second.count},
                               {"totalGpuNodes", found.second}}));
  }
}

Result<> list_for_workspace(Call& call) {
  const std::string name = WEIR_TRY(call.required_parameter("sliceName"));
  WEIR_TRY(authorize(call.caller, Right::view(name)));
  return call.read([name](Call& call, const control::State& state) -> Result<> {
    const Workspace& workspace = *WEIR_TRY(control::find_named(state.configuration.workspaces, name));
    const std::vector<PooledNode> nodes = nodes_in_service(state);
    std::vector<Json> items;
    for (const auto& [pool_name, pool] : state.configuration.pools) {
      if (workspace.spec.may_use(pool_name)) add_kinds(state, pool, nodes, items);
    }
    return reply(call, Json::map({{"items", items}}));
  });
}

}  // namespace

void add_inventory_routes(Routes& routes) {
  routes.push_back(route("GET", "/inventory/list", Gate::User, list_nodes));
  routes.push_back(route("GET", "/inventory", Gate::User, list_for_workspace, {{"sliceName"}}));
}

}  // namespace weir::api::egs
