#include "api/dialects/smarter/computes.hpp"

#include "api/dialects/smarter/checks.hpp"
#include "api/dialects/smarter/sizing.hpp"
#include "control/dependents.hpp"
#include "control/views.hpp"
#include "model/catalog.hpp"
#include "model/text.hpp"

namespace weir::api::smarter {
namespace {

constexpr std::string_view kPattern = "smarter";
/// Smarter gives an empty node back at its next look. This lets a replica that restarts keep its own.
constexpr Duration kIdleTime = 10s;

struct Record : Extras {
  static constexpr std::string_view kAnnotation = "weir/smarter-compute";

  ComputeSpec spec;

  static void describe(auto& field) {
    Extras::describe(field);
    field("spec", &Record::spec, "", Use::Required);
  }
};

std::optional<Money> declared_price(const NodeGroupSpec& group) {
  const InstanceType& type = group.instance_types.front();
  return type.price_per_hour ? type.price_per_hour : type.spot_price_per_hour;
}

void follow(ComputeNode& node, const InstanceType& type) {
  const auto in_gibibytes = [](Bytes size) { return static_cast<int>(size.units() / gibibytes(1).units()); };
  node.instance_type = type.name;
  node.cpus = static_cast<int>(type.cpus.units() / whole_cpus(1).units());
  node.memory_gb = in_gibibytes(type.memory);
  if (type.gpus.count == 0) return node.gpus.reset();
  NodeGpus& gpus = node.gpus ? *node.gpus : node.gpus.emplace();
  gpus.count = type.gpus.count;
  if (gpus.type == type.gpus.model) return;
  gpus.type = type.gpus.model;
  gpus.memory_gb = in_gibibytes(status_of_model(gpus.type).memory.value_or(gibibytes(gpus.memory_gb)));
}

/// With the node, the bounds and the price that the group now has.
std::optional<Record> record_of(const NodeGroup& group) {
  std::optional<Record> record = recall<Record>(group.metadata.annotations);
  if (!record || !group.spec.is_rented() || !complete(record->spec)) return std::nullopt;
  record->spec.bounds.max_nodes = group.spec.max_nodes.value_or(0);
  const InstanceType& type = group.spec.instance_types.front();
  const bool is_other_type = type.name != record->spec.node.instance_type;
  follow(record->spec.node, type);
  std::optional<Money> price = declared_price(group.spec);
  if (const auto* listed = find_in_catalog(group.spec.provider, type.name);
      listed != nullptr && is_other_type && !price)
    price = listed->type.price_per_hour;
  if (price && *price != price_of(record->spec).value_or(Money()))
    record->spec.cost.per_hour = to_text(*price);
  return record;
}

bool exists(const control::State& state, const NodeGroup& group) {
  return group.may_exist || !state.groups.at(group.metadata.name).nodes.empty();
}

InstanceType type_for(const ComputeSpec& compute, const NodeGroupSpec& group) {
  const ComputeNode& node = compute.node;
  InstanceType type{.name = node.instance_type,
                    .cpus = whole_cpus(node.cpus),
                    .memory = gibibytes(node.memory_gb),
                    .currency = compute.cost.currency};
  if (node.gpus) type.gpus = {.model = node.gpus->type, .count = node.gpus->count};
  if (node.ami_type.contains("ARM_64")) type.architecture = Architecture::Arm64;
  // A managed group has the same reserve by itself.
  if (!group.is_managed()) type.system_reserve = SystemReserve::of_kubernetes(type.cpus, type.memory);
  (group.purchase.front() == Purchase::Spot ? type.spot_price_per_hour : type.price_per_hour) =
      price_of(compute);
  if (group.provider == ProviderKind::Local && !type.price_per_hour &&
      find_in_catalog(group.provider, type.name) == nullptr)
    type.price_per_hour = Money();
  return type;
}

/// Gives what the group's provider has no use for.
std::vector<std::string> put_into(NodeGroupSpec& group, const ComputeSpec& compute, const std::string& name) {
  const bool is_spot = compute.node.capacity == CapacityType::Spot && group.provider != ProviderKind::Local;
  group.purchase = {is_spot ? Purchase::Spot : Purchase::OnDemand};
  if (!is_spot) group.spot.reset();
  group.instance_types = {type_for(compute, group)};
  group.max_nodes = compute.bounds.max_nodes;
  group.node_labels["smarter.sh/compute"] = name;
  const std::vector<std::string> subnets = compute.bounds.subnet_ids.value_or(std::vector<std::string>());
  if (group.eks) {
    group.eks->ami_type = compute.node.ami_type;
    group.eks->disk_size = gibibytes(compute.node.disk_gb);
    if (!subnets.empty()) group.eks->subnet_ids = subnets;
    return {};
  }
  if (group.aws) {
    group.aws->root_volume =
        Disk{.size = gibibytes(compute.node.disk_gb), .type = group.aws->root_volume.value_or(Disk{}).type};
    if (!subnets.empty()) group.aws->subnet_ids = subnets;
    return {"node.amiType, node.gpu.resource: these are for EKS"};
  }
  return {
      fmt::format("node.amiType, node.diskSizeGb, node.gpu.resource, nodeGroup.subnetIds{}: the provider {} "
                  "does not take these",
                  group.provider == ProviderKind::Local ? ", node.capacityType" : "", group.provider)};
}

Declared<NodeGroupSpec> new_group(const control::State& state, const std::string& name) {
  const auto pattern = state.configuration.groups.find(kPattern);
  NodeGroupSpec spec{.provider = ProviderKind::Local};
  if (pattern != state.configuration.groups.end() && pattern->second.spec.is_rented())
    spec = pattern->second.as_declared();
  spec.min_nodes = 0;
  spec.warm.reset();
  spec.scale_down_after = Timeout{kIdleTime};
  if (!spec.is_managed()) spec.consolidate_after = Timeout{};
  return {.metadata = {.name = name}, .spec = std::move(spec)};
}

Result<Declared<NodeGroupSpec>> group_for(const control::State& state, const Compute& compute) {
  const std::string& name = compute.metadata.name;
  const auto found = state.configuration.groups.find(name);
  if (found == state.configuration.groups.end()) {
    if (!state.configuration.pools.contains(name) && name != kPattern) return new_group(state, name);
    return fail_at("metadata.name", "Weir has another use for the name {}; choose another", name);
  }
  const std::optional<Record> was = record_of(found->second);
  if (!was)
    return fail_at("metadata.name", "the node group {} is not an LLMHostCompute; choose another name", name);
  const auto subnets_of = [](const ComputeSpec& each) {
    return each.bounds.subnet_ids.value_or(std::vector<std::string>());
  };
  const bool is_other_node = manifest::to_json(was->spec.node) != manifest::to_json(compute.spec.node);
  if (exists(state, found->second) && (is_other_node || subnets_of(was->spec) != subnets_of(compute.spec))) {
    return fail_at(is_other_node ? "spec.node" : "spec.nodeGroup.subnetIds",
                   "this cannot change while the node group exists; apply it under a new name");
  }
  return Declared<NodeGroupSpec>{.metadata = found->second.metadata, .spec = found->second.as_declared()};
}

Result<Pool> pool_for(const control::State& state, const Compute& compute, const NodeGroupSpec& group) {
  const ByName<Pool>& pools = state.configuration.pools;
  const std::string& name = compute.metadata.name;
  Pool pool{.metadata = {.name = name, .description = "For the hosts on the LLMHostCompute " + name}};
  if (pools.contains(name)) {
    pool = pools.at(name);
  } else {
    if (const std::vector<std::string> patterns = control::pools_over(state, kPattern); !patterns.empty())
      pool.spec = pools.at(patterns.front()).spec;
    pool.spec.node_groups = {name};
    pool.spec.default_for.clear();
  }
  const bool has_pods = pool.spec.engine && pool.spec.engine->kubernetes;
  if (group.is_managed() && !has_pods)
    return fail(ErrorCode::Invalid,
                "no pool on Kubernetes lists the group smarter, so nothing says how to reach the cluster");
  if (has_pods && compute.spec.node.gpus)
    pool.spec.engine->kubernetes->gpu_resource = compute.spec.node.gpus->resource;
  return pool;
}

std::string_view status_of(const control::State& state, const NodeGroup& group,
                           const NodeGroupStatus& status) {
  switch (status.state) {
    case NodeGroupState::CreateFailed: return "CREATE_FAILED";
    case NodeGroupState::Deleting: return "DELETING";
    case NodeGroupState::DeleteFailed: return "DELETE_FAILED";
    default: break;
  }
  if (!status.errors.empty()) return "DEGRADED";
  if (!exists(state, group)) return "absent";
  return status.state == NodeGroupState::Updating ? "UPDATING" : "ACTIVE";
}

std::string message_for(const NodeGroupSpec& group, const NodeGroupStatus& native,
                        const ComputeStatus& status) {
  std::vector<std::string> parts = native.errors;
  parts.push_back(fmt::format("{} of {} ready", status.ready_nodes, counted(status.desired_nodes, "node")));
  if (status.needed_nodes > group.max_nodes)
    parts.push_back(fmt::format("its hosts need {}, and maxNodes is {}", counted(status.needed_nodes, "node"),
                                group.max_nodes.value_or(0)));
  if (group.provider == ProviderKind::Local)
    parts.emplace_back(
        "its nodes are local and their GPUs simulated, since no node group called smarter named a cloud");
  return join(parts, "; ");
}

Compute present(const Call& call, const control::State& state, const NodeGroup& group, const Record& record) {
  const std::string& name = group.metadata.name;
  const NodeGroupStatus native = control::present(state, group).status;
  ComputeStatus status{ownership_of(state, group.metadata)};
  std::vector<Claim> replicas;
  for (const auto& [host, service] : state.configuration.services) {
    const ServiceSpec& spec = service.spec;
    if (spec.node_group != name) continue;
    replicas.insert(replicas.end(), spec.replicas,
                    {.gpus = spec.gpus.count,
                     .cpus = spec.cpus.value_or(Cpus()),
                     .memory = spec.memory.value_or(Bytes())});
    if (!may(call.caller, Right::view(spec.workspace))) continue;
    status.hosts.push_back(host);
    status.dependencies.push_back(fmt::format("{} {}", HostSpec::kKind, host));
  }
  for (const NodeId id : state.groups.at(name).nodes) status.nodes.push_back(state.nodes.at(id).stored.name);
  status.group_name = name;
  status.group_status = status_of(state, group, native);
  status.needed_nodes = nodes_needed(record.spec.node, std::move(replicas));
  const int target =
      group.is_winding_down() ? 0 : std::min(status.needed_nodes, record.spec.bounds.max_nodes);
  status.desired_nodes = std::max(target, native.desired_nodes);
  status.ready_nodes = native.ready_nodes;
  status.message = message_for(group.spec, native, status);
  return {.metadata = header_of(group.metadata, record), .spec = record.spec, .status = std::move(status)};
}

}  // namespace

Computes computes_in(const control::State& state) {
  Computes computes;
  for (const auto& [name, group] : state.configuration.groups) {
    if (const auto record = record_of(group); record && group.phase != Phase::Deleting)
      computes.emplace(name, Backing{.spec = record->spec, .is_kubernetes = group.spec.is_managed()});
  }
  return computes;
}

Result<std::vector<control::Declaration>> translate(const Caller& caller, const control::State& state,
                                                    Compute compute, Computes& computes) {
  WEIR_TRY(authorize(caller, Right::admin()));
  WEIR_TRY(complete(compute.metadata));
  WEIR_TRY(complete(compute.spec));
  Declared<NodeGroupSpec> group = WEIR_TRY(group_for(state, compute));
  const std::vector<std::string> unused = put_into(group.spec, compute.spec, compute.metadata.name);
  group.metadata.description = compute.metadata.description.value_or("");
  remember(group.metadata, Record{static_cast<const Extras&>(compute.metadata), compute.spec}, unused);
  computes[compute.metadata.name] = {.spec = compute.spec, .is_kubernetes = group.spec.is_managed()};

  Pool pool = WEIR_TRY(pool_for(state, compute, group.spec));
  std::vector<control::Declaration> declarations;
  declarations.push_back(WEIR_TRY(checked(std::move(group))));
  declarations.push_back(WEIR_TRY(checked(std::move(pool))));
  return declarations;
}

std::optional<Compute> built_in_compute(std::string_view name) {
  const auto gpus = [](std::string type, int count, int memory) {
    return NodeGpus{std::move(type), count, memory};
  };
  const std::map<std::string_view, ComputeSpec> built_in{
      {"cpu_small", {{"m7i.xlarge", 4, 16, std::nullopt, 50}, {4}, {"0.2016"}}},
      {"cpu_medium", {{"m7i.2xlarge", 8, 32, std::nullopt, 50}, {4}, {"0.4032"}}},
      {"gpu_l4_1x", {{"g6.2xlarge", 8, 32, gpus("L4", 1, 24), 100}, {4}, {"0.9776"}}},
      {"gpu_a10g_1x", {{"g5.2xlarge", 8, 32, gpus("A10G", 1, 24), 100}, {4}, {"1.212"}}},
      {"gpu_l40s_1x", {{"g6e.2xlarge", 8, 64, gpus("L40S", 1, 48), 150}, {2}, {"2.24208"}}},
      {"gpu_l40s_4x", {{"g6e.12xlarge", 48, 384, gpus("L40S", 4, 48), 200}, {1}, {"10.49264"}}},
      {"gpu_h100_8x", {{"p5.48xlarge", 192, 2048, gpus("H100-80GB", 8, 80), 300}, {1}, {"55.04"}}}};
  const auto found = built_in.find(name);
  if (found == built_in.end()) return std::nullopt;
  return Compute{.metadata = {{.version = "1.0.0"}, std::string(name), "Built into Smarter."},
                 .spec = found->second};
}

Result<Compute> find_compute(const Call& call, const control::State& state, std::string_view name) {
  const auto group = state.configuration.groups.find(snake_case(name));
  const auto record = group == state.configuration.groups.end() ? std::nullopt : record_of(group->second);
  if (record) return present(call, state, group->second, *record);
  return fail(ErrorCode::NotFound, "there is no {} {}; `weir get llmhostcomputes` lists them",
              ComputeSpec::kKind, in_quotes(name));
}

std::vector<Compute> list_computes(const Call& call, const control::State& state) {
  std::vector<Compute> computes;
  for (const auto& [name, group] : state.configuration.groups) {
    if (const auto record = record_of(group)) computes.push_back(present(call, state, group, *record));
  }
  return computes;
}

Result<> remove_compute(const Call& call, control::Controller& controller, std::string_view name) {
  WEIR_TRY(authorize(call.caller, Right::admin()));
  const control::State& state = controller.state();
  const Compute compute = WEIR_TRY(find_compute(call, state, name));
  const std::string& group = compute.metadata.name;
  control::Dependents dependents = control::dependents_of(state, state.configuration.groups.at(group));
  const bool has_pool = std::erase(dependents, control::Dependent{PoolSpec::kKind, group}) > 0;
  for (control::Dependent& each : dependents) {
    if (each.kind == ServiceSpec::kKind) each.kind = HostSpec::kKind;
  }
  WEIR_TRY(control::check_none(dependents, ComputeSpec::kKind, group));
  if (has_pool) WEIR_TRY(controller.remove(call.actor(), control::Deletable::Pool, group));
  return controller.remove(call.actor(), control::Deletable::NodeGroup, group);
}

Ownership ownership_of(const control::State& state, const Metadata& metadata) {
  const std::string number = account_number(state);
  return {
      .account_number = fmt::format("{}-{}-{}", number.substr(0, 4), number.substr(4, 4), number.substr(8)),
      .username = metadata.created_by,
      .record_locator = metadata.uid,
      .created = metadata.created_at.value_or(Time()),
      .modified = metadata.modified_at.value_or(Time()),
      .not_acted_on = not_acted_on(metadata)};
}

Header header_of(const Metadata& metadata, const Extras& extras) {
  return {extras, metadata.name,
          metadata.description.empty() ? std::nullopt : std::optional(metadata.description)};
}

}  // namespace weir::api::smarter
