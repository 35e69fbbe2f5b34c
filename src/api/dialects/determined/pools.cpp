#include <ranges>

#include "api/dialects/determined/cloud_details.hpp"
#include "api/dialects/determined/conventions.hpp"
#include "api/dialects/determined/slots.hpp"
#include "control/lookup.hpp"
#include "control/views.hpp"
#include "model/determined_priority.hpp"
#include "model/offer.hpp"
#include "model/text.hpp"

namespace weir::api::determined {
namespace {

/// Determined gives a pool one provider. Of a pool's groups, the first that is rented speaks for it.
const NodeGroupSpec& provider_of(const control::State& state, const PoolSpec& pool) {
  static const NodeGroupSpec kNone;
  for (const std::string& name : pool.node_groups) {
    if (const NodeGroupSpec& group = state.configuration.groups.at(name).spec; group.is_rented())
      return group;
  }
  return kNone;
}

std::string_view type_of(const PoolSpec& pool, const NodeGroupSpec& group) {
  if (pool.engine && pool.engine->kubernetes) return "K8S";
  if (group.aws) return "AWS";
  if (group.gcp) return "GCP";
  return group.is_rented() ? "UNSPECIFIED" : "STATIC";
}

std::string location_of(const NodeGroupSpec& group) {
  if (group.gcp) return join(group.gcp->zones, ",");
  if (!group.is_rented()) return "on-prem";
  return group.provider == ProviderKind::Local ? "local" : site_of(group).region;
}

std::string image_of(const NodeGroupSpec& group) {
  if (group.aws) return group.aws->image_id;
  if (group.gcp) return group.gcp->image;
  return group.alibaba ? group.alibaba->image_id : "";
}

/// -1 for never.
std::int64_t seconds_of(const std::optional<Timeout>& timeout) {
  return timeout ? timeout->length.value_or(Duration(-1s)) / 1s : 0;
}

/// Scripts may hold secrets.
std::string_view masked(bool is_set) {
  return is_set ? "********" : "";
}

Json provisioning_of(const Call& call, const control::State& state, const PoolSpec& pool) {
  const NodeGroupSpec& group = provider_of(state, pool);
  std::int64_t least = 0;
  std::int64_t most = 0;
  for (const std::string& name : pool.node_groups) {
    const NodeGroupSpec& each = state.configuration.groups.at(name).spec;
    least += each.min_nodes;
    most += each.max_nodes.value_or(0);
  }
  const std::string& url = group.server_url.empty() ? call.services.advertised_url : group.server_url;
  const AgentSettings agent = group.agent.value_or(AgentSettings{});
  const bool has_script = !group.pre_join.empty() || group.lifecycle.value_or(Lifecycle{}) != Lifecycle{};
  return Json::map(
      {{"type", fmt::format("RESOURCE_POOL_TYPE_{}", type_of(pool, group))},
       {"location", location_of(group)},
       {"imageId", image_of(group)},
       {"instanceType", instance_types_of(group)},
       {"preemptible", is_preemptible(group)},
       {"minAgents", least},
       {"maxAgents", most},
       {"maxIdleAgentPeriod", seconds_of(group.scale_down_after)},
       {"maxAgentStartingPeriod", seconds_of(group.boot_timeout)},
       {"masterUrl", group.is_rented() ? url : ""},
       {"masterCertName", ""},
       {"startupScript", masked(has_script)},
       {"containerStartupScript", masked(pool.container && !pool.container->startup_script.empty())},
       {"agentDockerImage", agent.image},
       {"agentDockerRuntime", agent.runtime},
       {"agentDockerNetwork", group.agent && agent.network.empty() ? "host" : agent.network},
       {"agentFluentImage", ""}});
}

Json scheduling_of(const PoolSpec& pool) {
  constexpr auto kOrders = words("FAIR_SHARE", "PRIORITY", "ROUND_ROBIN");
  std::string type(kOrders.at(std::to_underlying(pool.scheduler.type)));
  // Tight is a kind of best fit. The metadata has Weir's own word.
  std::string fitting = pool.scheduler.fitting == Fitting::Worst ? "WORST" : "BEST";
  if (pool.engine) type = fitting = upper(pool.engine->name());
  return Json::map({{"schedulerType", "SCHEDULER_TYPE_" + type},
                    {"schedulerFittingPolicy", "FITTING_POLICY_" + fitting},
                    {"resourceManagerMetadata", Json::map({{"weir/order", pool.scheduler.type},
                                                           {"weir/fitting", pool.scheduler.fitting}})}});
}

Json priority_details(const PoolSpec& pool) {
  std::vector<Json> classes;
  if (pool.engine && pool.engine->kubernetes) {
    for (const PriorityClass& each : pool.engine->kubernetes->priority_classes)
      classes.push_back(Json::map(
          {{"priorityClass", each.name}, {"priorityValue", priority_for_determined(each.min_priority)}}));
  }
  return Json::map({{"preemption", pool.scheduler.preemption && !pool.engine},
                    {"defaultPriority", priority_for_determined(pool.default_priority)},
                    {"k8Priorities", classes}});
}

/// Of the nodes that the pool has, and of the types that it would rent.
Json slots_of(const control::State& state, const Pool& pool, std::span<const PooledNode> nodes) {
  std::set<std::string> models;
  std::set<int> sizes;
  for (const std::string& name : pool.spec.node_groups) {
    const NodeGroupSpec& group = state.configuration.groups.at(name).spec;
    for (const InstanceType& type : group.instance_types) {
      if (!group.is_rented()) break;
      sizes.insert(type.gpus.count);
      if (type.gpus.count > 0) models.insert(type.gpus.model);
    }
  }
  int agents = 0;
  int available = 0;
  int used = 0;
  for (const PooledNode& each : nodes) {
    if (!each.is_in(pool.metadata.name)) continue;
    ++agents;
    for (const GpuStatus& gpu : each.node.status.gpus) {
      const bool is_used = gpu.in_use > GpuAmount();
      models.insert(gpu.model);
      used += is_used ? 1 : 0;
      available += is_used || each.offers(gpu) ? 1 : 0;
    }
  }
  std::set<std::string_view> types;
  for (const std::string& model : models) types.insert(device_type(model));
  return Json::map({{"numAgents", agents},
                    {"slotsAvailable", available},
                    {"slotsUsed", used},
                    {"slotsPerAgent", sizes.size() == 1 ? *sizes.begin() : -1},
                    {"slotType", types.size() == 1 ? *types.begin() : "TYPE_UNSPECIFIED"},
                    {"accelerator", join(models, ",")}});
}

Json stats_of(const PoolStatus& status) {
  return Json::map({{"queuedCount", status.jobs_queued}, {"scheduledCount", status.jobs_running}});
}

Json present(const Call& call, const control::State& state, const Pool& pool,
             std::span<const PooledNode> nodes) {
  const PoolStatus status = control::present(state, pool).status;
  const NodeGroupSpec& group = provider_of(state, pool.spec);
  const std::string& name = pool.metadata.name;
  return Json::map(
             {{"name", name},
              {"description", pool.metadata.description},
              {"clusterName", ""},
              {"defaultComputePool", default_pool(state, JobClass::Gpu) == name},
              {"defaultAuxPool", default_pool(state, JobClass::Auxiliary) == name},
              {"auxContainerCapacity", status.auxiliary_places},
              {"auxContainersRunning", status.auxiliary_places_in_use},
              {"auxContainerCapacityPerAgent", pool.spec.engine ? 0 : pool.spec.auxiliary_places_per_node},
              {"stats", stats_of(status)},
              {"details", Json::map({{"aws", aws_details(group)},
                                     {"gcp", gcp_details(group, state.installation)},
                                     {"priorityScheduler", priority_details(pool.spec)}})}})
      .add_all(slots_of(state, pool, nodes))
      .add_all(scheduling_of(pool.spec))
      .add_all(provisioning_of(call, state, pool.spec));
}

Result<> list(Call& call) {
  // No pool is bound in Determined's sense, which keeps other workspaces out, so this leaves out none.
  WEIR_TRY(call.parameter<bool>("unbound"));
  return call.read([](Call& call, const control::State& state) -> Result<> {
    const ByName<Pool>& pools = state.configuration.pools;
    const Page page = WEIR_TRY(page_of(call, pools.size()));
    const std::vector<PooledNode> nodes = nodes_in_service(state);
    std::vector<Json> listed;
    for (const auto& [name, pool] : pools | std::views::take(page.end) | std::views::drop(page.start))
      listed.push_back(present(call, state, pool, nodes));
    return reply(call, Json::map({{"resourcePools", listed}, {"pagination", page.pagination}}));
  });
}

Result<> list_stats(Call& call) {
  return call.read([](Call& call, const control::State& state) -> Result<> {
    std::set<std::string> wanted;
    for (const auto& [parameter, name] : call.request.query.parameters) {
      WEIR_TRY(control::find_named(state.configuration.pools, name));
      wanted.insert(name);
    }
    std::vector<Json> results;
    for (const auto& [name, pool] : state.configuration.pools) {
      if (wanted.empty() || wanted.contains(name))
        results.push_back(
            Json::map({{"resourcePool", name}, {"stats", stats_of(control::present(state, pool).status)}}));
    }
    return reply(call, Json::map({{"results", results}}));
  });
}

}  // namespace

void add_pool_routes(Routes& routes) {
  routes.push_back(route("GET", "/resource-pools", Gate::User, list, {{"offset"}, {"limit"}, {"unbound"}}));
  routes.push_back(route("GET", "/job-queues/stats", Gate::User, list_stats,
                         {{.name = "resourcePools", .may_repeat = true}}));
}

}  // namespace weir::api::determined
