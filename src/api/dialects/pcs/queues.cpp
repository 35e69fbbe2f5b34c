#include "api/dialects/pcs/exchange.hpp"
#include "control/dependents.hpp"

namespace weir::api::pcs {
namespace {

struct GroupReference {
  std::string id;

  static void describe(auto& field) { field("computeNodeGroupId", &GroupReference::id, "", Use::Required); }
};

struct QueueSettings {
  Items<GroupReference> groups;
  std::optional<QueueSlurm> slurm;

  static void describe(auto& field) {
    field("computeNodeGroupConfigurations", &QueueSettings::groups);
    field("slurmConfiguration", &QueueSettings::slurm);
  }
};

struct Creation : InCluster, QueueSettings {
  std::string name;
  std::optional<Labels> tags;

  static void describe(auto& field) {
    InCluster::describe(field);
    field("queueName", &Creation::name, "", Use::Required);
    field("tags", &Creation::tags);
    QueueSettings::describe(field);
  }
};

struct OfQueue : InCluster {
  std::string queue;

  static void describe(auto& field) {
    InCluster::describe(field);
    field("queueIdentifier", &OfQueue::queue, "", Use::Required);
  }
};

struct Update : OfQueue, QueueSettings {
  static void describe(auto& field) {
    OfQueue::describe(field);
    QueueSettings::describe(field);
  }
};

std::vector<std::string> only_for_slurm(const QueueRecord& record) {
  std::vector<std::string> lines;
  note_slurm_settings(lines, "slurmCustomSettings", record.slurm.value_or(QueueSlurm{}).custom);
  return lines;
}

/// The pool keeps the groups that an operator has added from outside the cluster.
Result<> set_groups(Exchange& exchange, const Cluster& cluster, PoolSpec& pool,
                    const std::vector<GroupReference>& wanted) {
  for (const Group& group : exchange.groups_of(cluster)) std::erase(pool.node_groups, group.metadata().name);
  for (const GroupReference& each : wanted) {
    const Group group = WEIR_TRY(exchange.find_group(cluster, each.id));
    pool.node_groups.push_back(group.metadata().name);
  }
  return {};
}

Result<> save(Exchange& exchange, const Cluster& cluster, Pool pool, QueueRecord record,
              const QueueSettings& update) {
  if (update.groups) WEIR_TRY(set_groups(exchange, cluster, pool.spec, *update.groups));
  if (update.slurm) record.slurm = update.slurm;
  remember(pool.metadata, record, only_for_slurm(record));
  return apply(*exchange.controller, exchange.call.caller, std::move(pool));
}

Result<Json> show(Exchange& exchange, const Cluster& cluster, const std::string& identifier) {
  const Queue queue = WEIR_TRY(exchange.find_queue(cluster, identifier));
  const std::vector<Group> groups = exchange.groups_of(cluster);
  QueueSettings settings{.groups = std::vector<GroupReference>(), .slurm = queue.record.slurm};
  for (const std::string& name : queue.native->spec.node_groups) {
    const auto group =
        std::ranges::find(groups, name, [](const Group& each) { return each.metadata().name; });
    if (group != groups.end()) settings.groups->push_back({exchange.id_of(group->metadata())});
  }
  return Json::map({{"queue", exchange.summary(cluster, queue)
                                  .add_all(settings)
                                  .add("errorInfo", error_info(only_for_slurm(queue.record)))}});
}

/// No job can reach a group that is in no pool, so there is no reason to wait for its idle time.
Result<> give_back_nodes(const Exchange& exchange, const std::string& group) {
  const control::State& state = exchange.state;
  const NodeGroupSpec& spec = state.configuration.groups.at(group).spec;
  if (!spec.is_rented() || !control::pools_over(state, group).empty()) return {};
  std::vector<std::string> names;
  for (const NodeId id : state.groups.at(group).nodes) {
    const control::LiveNode& node = state.nodes.at(id);
    if (!node.stored.released_because && node.attempts.empty()) names.push_back(node.stored.name);
  }
  for (std::size_t index = spec.min_nodes; index < names.size(); ++index)
    WEIR_TRY(exchange.controller->remove(exchange.call.actor(), control::Deletable::Node, names[index]));
  return {};
}

}  // namespace

Result<Json> create_queue(Exchange& exchange) {
  const auto request = WEIR_TRY(exchange.request<Creation>());
  WEIR_TRY(check_resource_name(request.name, kLongestMemberName, "queueName"));
  WEIR_TRY(check_tags(request.tags));
  const Cluster cluster = WEIR_TRY(exchange.find_cluster(request.cluster));
  Pool pool;
  pool.metadata.name = WEIR_TRY(exchange.name_new_queue(cluster, request.name));
  pool.metadata.annotations[control::kPartOf] = cluster.metadata().name;
  // A job that was written for a Slurm partition does not expect to be preempted.
  pool.spec.scheduler.preemption = false;
  const QueueRecord record{{.name = request.name, .tags = request.tags.value_or(Labels())}};
  WEIR_TRY(save(exchange, cluster, std::move(pool), record, request));
  return show(exchange, cluster, request.name);
}

Result<Json> get_queue(Exchange& exchange) {
  const auto request = WEIR_TRY(exchange.request<OfQueue>());
  const Cluster cluster = WEIR_TRY(exchange.find_cluster(request.cluster));
  return show(exchange, cluster, request.queue);
}

Result<Json> update_queue(Exchange& exchange) {
  const auto request = WEIR_TRY(exchange.request<Update>());
  const Cluster cluster = WEIR_TRY(exchange.find_cluster(request.cluster));
  const Queue queue = WEIR_TRY(exchange.find_queue(cluster, request.queue));
  WEIR_TRY(save(exchange, cluster, *queue.native, queue.record, request));
  return show(exchange, cluster, request.queue);
}

Result<Json> delete_queue(Exchange& exchange) {
  const auto request = WEIR_TRY(exchange.request<OfQueue>());
  const Cluster cluster = WEIR_TRY(exchange.find_cluster(request.cluster));
  const Pool pool = *WEIR_TRY(exchange.find_queue(cluster, request.queue)).native;
  WEIR_TRY(exchange.controller->remove(exchange.call.actor(), control::Deletable::Pool, pool.metadata.name));
  for (const std::string& group : pool.spec.node_groups) WEIR_TRY(give_back_nodes(exchange, group));
  return Json::map();
}

Result<Json> list_queues(Exchange& exchange) {
  const auto request = WEIR_TRY(exchange.request<PagingInCluster>());
  const Cluster cluster = WEIR_TRY(exchange.find_cluster(request.cluster));
  ByName<Json> items;
  for (const Queue& queue : exchange.queues_of(cluster))
    items.emplace(queue.metadata().name, exchange.summary(cluster, queue));
  return exchange.page("queues", cluster.metadata().uid, request, items);
}

}  // namespace weir::api::pcs
