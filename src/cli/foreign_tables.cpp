#include "cli/foreign_tables.hpp"

#include "model/text.hpp"

namespace weir::cli {
namespace {

template <class Class>
Table tabulate_classes(std::span<const Class> classes) {
  Table table{.columns = {"name", "node_groups", "not_acted_on"}};
  for (const Class& each : classes)
    table.rows.push_back(
        {each.metadata.name, join(each.status.node_groups, ","), join(each.status.not_acted_on, "; ")});
  return table;
}

}  // namespace

Table tabulate(std::span<const NodeClassResource> classes) {
  return tabulate_classes(classes);
}

Table tabulate(std::span<const api::tensorfusion::GpuNodeClass> classes) {
  return tabulate_classes(classes);
}

Table tabulate(std::span<const api::smarter::Compute> computes) {
  Table table{
      .columns = {"name", "instance_type", "gpus", "per_hour", "status", "ready", "hosts", "message"}};
  for (const api::smarter::Compute& compute : computes) {
    const api::smarter::ComputeNode& node = compute.spec.node;
    const auto status = compute.status.value_or(api::smarter::ComputeStatus{});
    table.rows.push_back(
        {compute.metadata.name, node.instance_type,
         node.gpus ? print_gpus(Gpus{.model = node.gpus->type, .count = node.gpus->count}) : "",
         compute.spec.cost.per_hour, status.group_status,
         fmt::format("{}/{}", status.ready_nodes, status.desired_nodes), join(status.hosts, ","),
         status.message});
  }
  return table;
}

Table tabulate(std::span<const api::smarter::Host> hosts) {
  Table table{.columns = {"name", "model", "engine", "compute", "status", "ready", "message"}};
  for (const api::smarter::Host& host : hosts) {
    const auto status = host.status.value_or(api::smarter::HostStatus{});
    table.rows.push_back({host.metadata.name, host.spec.model.repository, to_text(host.spec.engine.name),
                          status.compute, status.state,
                          fmt::format("{}/{}", status.ready_replicas, status.replicas), status.message});
  }
  return table;
}

}  // namespace weir::cli
