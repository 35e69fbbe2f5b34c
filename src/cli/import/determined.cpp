#include "cli/import/determined.hpp"

#include "model/determined_priority.hpp"
#include "model/text.hpp"

namespace weir::cli {
namespace {

using Section = Settings::Section;

/// A pool's own scheduler takes the place of the resource manager's, whole.
void put_scheduler_into(PoolSpec& pool, const Section& scheduler) {
  const std::string type = scheduler["type"].text();
  if (type == "fair_share")
    scheduler["type"].remark("Weir shares among workspaces and users, and not among jobs");
  if (!type.empty() && type != "priority" && type != "fair_share" && type != "round_robin")
    scheduler["type"].refuse("expected priority, fair_share or round_robin");
  pool.scheduler.type = type == "fair_share" ? QueueOrder::FairShare : QueueOrder::Priority;
  if (type == "round_robin") pool.scheduler.type = QueueOrder::RoundRobin;
  // Determined's fair share always preempts.
  pool.scheduler.preemption = scheduler["preemption"].take<bool>().value_or(type == "fair_share");
  pool.scheduler.fitting = scheduler["fitting_policy"].take<Fitting>().value_or(Fitting::Best);
  if (const auto given = scheduler["default_priority"].take<int>()) {
    const Result<int> priority = priority_from_determined(*given, "");
    if (!priority) scheduler["default_priority"].refuse(priority.error().message);
    pool.default_priority = priority.value_or(kDefaultPriority);
  }
  if (scheduler["allow_heterogeneous_fits"].take<bool>() == true)
    scheduler["allow_heterogeneous_fits"].remark("not carried over: the nodes of a gang are of one kind");
}

void put_container_into(ContainerSettings& container, const Section& defaults) {
  if (const auto bytes = defaults["shm_size_bytes"].take<std::int64_t>(); bytes > 0)
    container.shm_size = Bytes(*bytes);
  if (defaults["network_mode"]) container.network = defaults["network_mode"].text();
  if (defaults["startup_hook"]) container.startup_script = defaults["startup_hook"].text();
  for (const Section& mount : defaults["bind_mounts"].items()) {
    container.mounts.push_back({.source = mount["host_path"].text(),
                                .target = mount["container_path"].text(),
                                .read_only = mount["read_only"].take<bool>().value_or(false)});
  }
}

std::optional<EngineSpec> engine_for(const Section& manager, const Section& pool, const std::string& name) {
  const std::string type = manager["type"].text();
  if (type.empty() || type == "agent") return std::nullopt;
  if (type == "kubernetes") {
    const Section space = manager["default_namespace"] ? manager["default_namespace"] : manager["namespace"];
    return EngineSpec{.kubernetes = KubernetesSettings{.kubeconfig = manager["kubeconfig_path"].text(),
                                                       .namespace_name = space.text()}};
  }
  pool["provider"]["type"].skip();
  const std::string queue =
      pool["provider"]["partition"].take<std::string>().value_or(name == kDefaultName ? "" : name);
  if (type == "slurm") return EngineSpec{.slurm = SlurmSettings{.partition = queue}};
  if (type != "pbs") manager["type"].refuse("expected agent, kubernetes, slurm or pbs");
  return EngineSpec{.pbs = PbsSettings{.queue = queue}};
}

/// Weir's own placement, and the group that it places on.
NodeGroupSpec put_agents_into(PoolSpec& pool, const Section& master, const Section& given) {
  put_scheduler_into(pool, given["scheduler"] ? given["scheduler"] : master["resource_manager"]["scheduler"]);
  pool.auxiliary_places_per_node =
      given["max_aux_containers_per_agent"].take<int>().value_or(pool.auxiliary_places_per_node);

  ContainerSettings container;
  put_container_into(container, master["task_container_defaults"]);
  put_container_into(container, given["task_container_defaults"]);
  if (const Section script = given["provider"]["container_startup_script"]) {
    container.startup_script = trim(script.text() + '\n' + container.startup_script);
    script.remark("this now runs in each job's container, as the job's account, and not in the agent's");
  }
  if (container != ContainerSettings{}) pool.container = container;

  NodeGroupSpec group = given["provider"] ? rented_group_for(given["provider"]) : NodeGroupSpec{};
  if (const auto wait = given["agent_reconnect_wait"].take<Duration>()) group.lost_after = {wait};
  return group;
}

void add_pool(const Section& master, const Section& given, Imported& imported) {
  const Section manager = master["resource_manager"];
  const std::string name = given ? given["pool_name"].text() : std::string(kDefaultName);
  if (const Result<> sound = check_name(name, ""); !sound) given["pool_name"].refuse(sound.error().message);
  if (std::ranges::count(imported.pools, name, [](const Pool& each) { return each.metadata.name; }) > 0)
    given["pool_name"].refuse("another pool has this name");

  Pool pool{.metadata = {.name = name, .description = given["description"].text()},
            .spec = {.engine = engine_for(manager, given, name)}};
  const auto is_default = [&](std::string_view setting) {
    return manager[setting].take<std::string>().value_or(std::string(kDefaultName)) == name;
  };
  if (is_default("default_compute_resource_pool")) pool.spec.default_for.push_back(JobClass::Gpu);
  if (is_default("default_aux_resource_pool")) pool.spec.default_for.push_back(JobClass::Auxiliary);
  if (!pool.spec.engine) {
    NodeGroupSpec group = put_agents_into(pool.spec, master, given);
    // Every server has a static group called default, and a group's provider cannot change.
    const std::string group_name =
        name == kDefaultName && group.is_rented() ? fmt::format("{}-{}", name, group.provider) : name;
    pool.spec.node_groups = {group_name};
    imported.groups.push_back({.metadata = {.name = group_name}, .spec = std::move(group)});
  }
  imported.pools.push_back(std::move(pool));
}

}  // namespace

Imported import_determined(Settings& master) {
  const Section root = master.root();
  Imported imported;
  for (const Section& pool : root["resource_pools"].items()) add_pool(root, pool, imported);
  if (imported.pools.empty()) add_pool(root, root.nothing(), imported);
  for (const char* setting : {"default_compute_resource_pool", "default_aux_resource_pool"}) {
    const Section named = root["resource_manager"][setting];
    if (named && std::ranges::count(imported.pools, named.text(),
                                    [](const Pool& each) { return each.metadata.name; }) == 0)
      named.remark("not carried over: there is no such pool");
  }
  return imported;
}

}  // namespace weir::cli
