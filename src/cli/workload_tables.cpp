#include "cli/workload_tables.hpp"

#include "model/budget.hpp"
#include "model/text.hpp"

namespace weir::cli {
namespace {

template <class T>
std::string cell(const std::optional<T>& value) {
  return value ? fmt::format("{}", *value) : "";
}

}  // namespace

Table tabulate(std::span<const TemplateResource> templates) {
  Table table{.columns = {"name", "pool", "gpus", "nodes", "time", "idle_timeout", "priority", "workspaces"}};
  for (const TemplateResource& each : templates) {
    const TemplateSpec& spec = each.spec;
    table.rows.push_back({each.metadata.name, spec.pool, print_gpus(spec.gpus), cell(spec.nodes),
                          cell(spec.time_limit), cell(spec.idle_timeout), cell(spec.priority),
                          join(each.status.workspaces, ",")});
  }
  return table;
}

Table tabulate(std::span<const ServiceResource> services) {
  Table table{
      .columns = {"name", "state", "ready", "workspace", "gpus", "cost_per_hour", "endpoint", "message"}};
  for (const ServiceResource& service : services) {
    const ServiceStatus& status = service.status;
    table.rows.push_back({service.metadata.name, to_text(status.state),
                          fmt::format("{}/{}", status.ready_replicas, service.spec.replicas),
                          service.spec.workspace, print_gpus(service.spec.gpus),
                          in_cents(status.cost_per_hour), status.endpoint, status.message});
  }
  return table;
}

Table tabulate(std::span<const SecretResource> secrets) {
  Table table{.columns = {"name", "workspace", "updated_by", "updated_at"}};
  for (const SecretResource& secret : secrets) {
    table.rows.push_back({secret.metadata.name, secret.spec.workspace, secret.status.updated_by,
                          to_text(secret.status.updated_at)});
  }
  return table;
}

Table tabulate(std::span<const WebhookResource> webhooks) {
  Table table{.columns = {"name", "topics", "workspaces", "delivered_at", "error"}};
  for (const WebhookResource& webhook : webhooks) {
    std::vector<std::string> topics;
    for (const Topic topic : webhook.spec.topics) topics.push_back(to_text(topic));
    table.rows.push_back({webhook.metadata.name, join(topics, ","), join(webhook.spec.workspaces, ","),
                          cell(webhook.status.delivered_at), webhook.status.error});
  }
  return table;
}

}  // namespace weir::cli
