#include "api/dialects/pcs/group_settings.hpp"
#include "control/dependents.hpp"
#include "control/views.hpp"
#include "gateway/proof.hpp"

namespace weir::api::pcs {
namespace {

/// In the order of Size.
constexpr std::array kMostNodes{32, 512, 2048};

struct InstanceConfig {
  std::string type;

  static void describe(auto& field) { field("instanceType", &InstanceConfig::type, "", Use::Required); }
};

struct Creation : InCluster, GroupSettings {
  std::string name;
  std::vector<InstanceConfig> instances;
  std::optional<Labels> tags;

  static void describe(auto& field) {
    InCluster::describe(field);
    field("computeNodeGroupName", &Creation::name, "", Use::Required);
    field("instanceConfigs", &Creation::instances, "", Use::Required);
    field("tags", &Creation::tags);
    GroupSettings::describe(field);
  }
};

struct OfGroup : InCluster {
  std::string group;

  static void describe(auto& field) {
    InCluster::describe(field);
    field("computeNodeGroupIdentifier", &OfGroup::group, "", Use::Required);
  }
};

struct Update : OfGroup, GroupSettings {
  static void describe(auto& field) {
    OfGroup::describe(field);
    GroupSettings::describe(field);
  }
};

struct Registration : InCluster {
  std::string bootstrap_id;

  static void describe(auto& field) {
    InCluster::describe(field);
    field("bootstrapId", &Registration::bootstrap_id, "", Use::Required);
  }
};

Result<> check_quota(const Exchange& exchange, const Cluster& cluster,
                     const Declared<NodeGroupSpec>& wanted) {
  std::int64_t nodes = wanted.spec.max_nodes.value_or(0);
  for (const Group& other : exchange.groups_of(cluster)) {
    if (other.metadata().name != wanted.metadata.name) nodes += other.native->spec.max_nodes.value_or(0);
  }
  const int most = kMostNodes.at(std::to_underlying(cluster.record.size));
  if (nodes <= most) return {};
  return fail(
      ErrorCode::TooLarge,
      "the groups of a {} cluster may have {} nodes at most, and their maxInstanceCounts would come to {}",
      cluster.record.size, most, nodes);
}

Result<> save(Exchange& exchange, const Cluster& cluster, Declared<NodeGroupSpec> group, GroupRecord record,
              const GroupSettings& update) {
  lay_over(record.settings, update);
  if (auto& slurm = record.settings.slurm; slurm && slurm->idle_seconds == -1) slurm->idle_seconds.reset();
  put_into(group.spec, update, record.settings, cluster.record);
  if (update.scaling) WEIR_TRY(check_quota(exchange, cluster, group));
  remember(group.metadata, record, not_acted_on(record.settings, group.spec.provider));
  return apply(*exchange.controller, exchange.call.caller, std::move(group));
}

Result<Json> show(Exchange& exchange, const Cluster& cluster, const std::string& identifier) {
  const Group group = WEIR_TRY(exchange.find_group(cluster, identifier));
  const GroupSettings settings = settings_of(group, cluster.record);
  std::vector<InstanceConfig> instances;
  for (const InstanceType& type : group.native->spec.instance_types) instances.push_back({type.name});
  const std::vector<std::string> errors = control::present(exchange.state, *group.native).status.errors;
  return Json::map(
      {{"computeNodeGroup", exchange.summary(cluster, group)
                                .add("instanceConfigs", instances)
                                .add_all(settings)
                                .add("errorInfo", error_info(only_for_slurm(settings), errors))}});
}

/// PCS knows only Slurm's daemons, so the server stands for the controller.
Result<Json> endpoints_of(const Call& call) {
  const net::Address address = WEIR_TRY(net::Url::parse(call.services.advertised_url)).address;
  return std::vector{Json::map(
      {{"type", "SLURMCTLD"}, {"privateIpAddress", address.host}, {"port", std::to_string(address.port)}})};
}

}  // namespace

Result<Json> create_group(Exchange& exchange) {
  const auto request = WEIR_TRY(exchange.request<Creation>());
  const GroupSettings& settings = request;
  WEIR_TRY(check_resource_name(request.name, kLongestMemberName, "computeNodeGroupName"));
  WEIR_TRY(check_whole(settings));
  WEIR_TRY(check(settings));
  WEIR_TRY(check_tags(request.tags));
  const Cluster cluster = WEIR_TRY(exchange.find_cluster(request.cluster));

  const PcsSettings& backing = exchange.call.services.pcs;
  Declared<NodeGroupSpec> group;
  group.metadata.name = WEIR_TRY(exchange.name_new_group(cluster, request.name));
  group.metadata.annotations[control::kPartOf] = cluster.metadata().name;
  group.spec.provider = backing.provider;
  // PCS never moves a running job.
  group.spec.consolidate_after = Timeout{};
  if (backing.provider == ProviderKind::Aws) group.spec.aws = {.region = backing.region};
  for (const InstanceConfig& each : request.instances)
    group.spec.instance_types.push_back(WEIR_TRY(instance_type_named(each.type, backing.provider)));
  const GroupRecord record{{.name = request.name, .tags = request.tags.value_or(Labels())}};
  WEIR_TRY(save(exchange, cluster, std::move(group), record, settings));
  return show(exchange, cluster, request.name);
}

Result<Json> get_group(Exchange& exchange) {
  const auto request = WEIR_TRY(exchange.request<OfGroup>());
  const Cluster cluster = WEIR_TRY(exchange.find_cluster(request.cluster));
  return show(exchange, cluster, request.group);
}

Result<Json> update_group(Exchange& exchange) {
  const auto request = WEIR_TRY(exchange.request<Update>());
  const GroupSettings& update = request;
  WEIR_TRY(check(update));
  const Cluster cluster = WEIR_TRY(exchange.find_cluster(request.cluster));
  const Group group = WEIR_TRY(exchange.find_group(cluster, request.group));
  if (group.native->phase == Phase::Deleting)
    return fail(ErrorCode::Conflict, "the group {} is being deleted", group.record.name);
  GroupRecord record = group.record;
  record.settings = settings_of(group, cluster.record);
  WEIR_TRY(save(exchange, cluster, {.metadata = group.metadata(), .spec = group.native->as_declared()},
                record, update));
  return show(exchange, cluster, request.group);
}

Result<Json> delete_group(Exchange& exchange) {
  const auto request = WEIR_TRY(exchange.request<OfGroup>());
  const Cluster cluster = WEIR_TRY(exchange.find_cluster(request.cluster));
  const std::string name = WEIR_TRY(exchange.find_group(cluster, request.group)).metadata().name;
  WEIR_TRY(exchange.controller->remove(exchange.call.actor(), control::Deletable::NodeGroup, name));
  return Json::map();
}

Result<Json> list_groups(Exchange& exchange) {
  const auto request = WEIR_TRY(exchange.request<PagingInCluster>());
  const Cluster cluster = WEIR_TRY(exchange.find_cluster(request.cluster));
  ByName<Json> items;
  for (const Group& group : exchange.groups_of(cluster))
    items.emplace(group.metadata().name, exchange.summary(cluster, group));
  return exchange.page("computeNodeGroups", cluster.metadata().uid, request, items);
}

Result<Json> register_instance(Exchange& exchange) {
  const auto request = WEIR_TRY(exchange.request<Registration>());
  const std::string& id = request.bootstrap_id;
  WEIR_TRY(check_length(id, 1, 1000, "bootstrapId"));
  if (id.find_first_of(" \t\r\n\f\v") != std::string::npos)
    return fail_at("bootstrapId", "this must have no white space");
  // The model gives this operation no other error for what is not there.
  const Result<Cluster> cluster = exchange.find_cluster(request.cluster);
  if (!cluster) return fail(ErrorCode::Forbidden, "{}", cluster.error().message);
  for (const Group& group : exchange.groups_of(*cluster)) {
    for (const NodeId each : exchange.state.groups.at(group.metadata().name).nodes) {
      const Node& node = exchange.state.nodes.at(each).stored;
      if (!node.launch || (node.name != id && node.instance.value_or(KnownInstance{}).id != id)) continue;
      const Services& services = exchange.call.services;
      const Json endpoints = WEIR_TRY(endpoints_of(exchange.call));
      return Json::map(
          {{"nodeID", node.name},
           {"sharedSecret",
            gateway::launch_token(services.sealer, *node.launch, services.certificates.pin()).print()},
           {"endpoints", endpoints},
           {"clusterName", cluster->metadata().name},
           {"computeNodeGroupId", exchange.id_of(group.metadata())},
           {"computeNodeGroupName", group.record.name},
           {"nodeLifecycleActions", Json::unless_empty(settings_of(group, cluster->record).lifecycle)}});
    }
  }
  return fail(
      ErrorCode::Forbidden,
      "the bootstrapId must be the name or the instance id of a node that Weir has launched in this cluster");
}

}  // namespace weir::api::pcs
