#include "api/dialects/pcs/exchange.hpp"
#include "api/dialects/pcs/group_settings.hpp"
#include "model/text.hpp"

namespace weir::api::pcs {
namespace {

struct Creation : ClusterSettings {
  std::string name;
  Size size = Size::Small;
  Networking networking;
  std::optional<Labels> tags;

  static void describe(auto& field) {
    field("clusterName", &Creation::name, "", Use::Required);
    field("size", &Creation::size, "", Use::Required);
    field("networking", &Creation::networking, "", Use::Required);
    field("tags", &Creation::tags);
    ClusterSettings::describe(field);
  }
};

struct Update : InCluster, ClusterSettings {
  static void describe(auto& field) {
    InCluster::describe(field);
    ClusterSettings::describe(field);
  }
};

std::vector<std::string> only_for_slurm(const ClusterRecord& record) {
  const ClusterSlurm slurm = record.settings.slurm.value_or(ClusterSlurm{});
  std::vector<std::string> lines;
  note_slurm_settings(lines, "slurmCustomSettings", slurm.custom);
  note_slurm_settings(lines, "slurmdbdCustomSettings", slurm.slurmdbd);
  note_slurm_settings(lines, "cgroupCustomSettings", slurm.cgroup);
  if (slurm.accounting && slurm.accounting->mode == Mode::Standard)
    lines.emplace_back(
        "slurmConfiguration.accounting: there is no slurmdbd; see `weir cost` and `weir get jobs --all`");
  if (slurm.rest && slurm.rest->mode == Mode::Standard)
    lines.emplace_back("slurmConfiguration.slurmRest: there is no slurmrestd; Weir's API is under /weir/v1");
  return lines;
}

Result<control::Declaration> with_record(Workspace workspace, const ClusterRecord& record) {
  WEIR_TRY(check(record.settings));
  WEIR_TRY(check_whole(record.settings));
  std::vector<std::string> unused = only_for_slurm(record);
  unused.emplace_back("scheduler, networking: no controller is launched for a cluster");
  remember(workspace.metadata, record, unused);
  return checked(std::move(workspace));
}

Result<Json> show(Exchange& exchange, const std::string& identifier) {
  const Cluster cluster = WEIR_TRY(exchange.find_cluster(identifier));
  ClusterSettings settings = cluster.record.settings;
  lay_over(settings, {.slurm = ClusterSlurm{{.idle_seconds = idle_seconds_of(cluster.record)}}});
  return Json::map({{"cluster", exchange.summary(cluster)
                                    .add("size", cluster.record.size)
                                    .add("networking", cluster.record.networking)
                                    .add_all(settings)
                                    .add("errorInfo", error_info(only_for_slurm(cluster.record)))}});
}

}  // namespace

Result<Json> create_cluster(Exchange& exchange) {
  const auto request = WEIR_TRY(exchange.request<Creation>());
  WEIR_TRY(check_resource_name(request.name, kLongestClusterName, "clusterName"));
  WEIR_TRY(check(request.networking));
  WEIR_TRY(check_tags(request.tags));
  control::Declaration workspace = WEIR_TRY(with_record(
      {.metadata = {.name = request.name}}, {.size = request.size,
                                             .networking = request.networking,
                                             .settings = static_cast<const ClusterSettings&>(request),
                                             .tags = request.tags.value_or(Labels())}));
  exchange.subject = {.type = "Cluster", .id = request.name};
  if (exchange.state.configuration.workspaces.contains(request.name))
    return fail(ErrorCode::Conflict, "a cluster or another workspace is called {} already", request.name);
  WEIR_TRY(apply(*exchange.controller, exchange.call.caller, std::vector{std::move(workspace)}));
  return show(exchange, request.name);
}

Result<Json> get_cluster(Exchange& exchange) {
  return show(exchange, WEIR_TRY(exchange.request<InCluster>()).cluster);
}

Result<Json> update_cluster(Exchange& exchange) {
  const auto request = WEIR_TRY(exchange.request<Update>());
  const Cluster cluster = WEIR_TRY(exchange.find_cluster(request.cluster));
  ClusterRecord record = cluster.record;
  lay_over<ClusterSettings>(record.settings, request);
  std::vector declarations{WEIR_TRY(with_record(*cluster.native, record))};
  for (const Group& group : exchange.groups_of(cluster)) {
    const bool inherits = !settings_of(group, cluster.record).slurm.value_or(GroupSlurm{}).idle_seconds;
    if (!inherits || group.native->phase == Phase::Deleting) continue;
    Declared<NodeGroupSpec> following{.metadata = group.metadata(), .spec = group.native->as_declared()};
    following.spec.scale_down_after = Timeout{std::chrono::seconds(idle_seconds_of(record))};
    declarations.push_back(WEIR_TRY(checked(std::move(following))));
  }
  WEIR_TRY(apply(*exchange.controller, exchange.call.caller, std::move(declarations)));
  return show(exchange, request.cluster);
}

Result<Json> delete_cluster(Exchange& exchange) {
  const Cluster cluster = WEIR_TRY(exchange.find_cluster(WEIR_TRY(exchange.request<InCluster>()).cluster));
  const std::string name = cluster.metadata().name;
  std::vector<std::string> members;
  for (const Queue& queue : exchange.queues_of(cluster)) members.push_back("the queue " + queue.record.name);
  for (const Group& group : exchange.groups_of(cluster)) members.push_back("the group " + group.record.name);
  if (!members.empty())
    return fail(ErrorCode::Conflict, "the cluster {} cannot be deleted while it has {}", name,
                join_some(members));
  WEIR_TRY(exchange.controller->remove(exchange.call.actor(), control::Deletable::Workspace, name));
  return Json::map();
}

Result<Json> list_clusters(Exchange& exchange) {
  ByName<Json> items;
  for (const Cluster& cluster : exchange.clusters())
    items.emplace(cluster.metadata().name, exchange.summary(cluster));
  return exchange.page("clusters", "", WEIR_TRY(exchange.request<Paging>()), items);
}

}  // namespace weir::api::pcs
