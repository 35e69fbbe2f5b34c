#include "api/dialects/determined/slots.hpp"

#include "api/dialects/determined/conventions.hpp"
#include "model/gpu_models.hpp"

namespace weir::api::determined {
namespace {

bool is_draining(const NodeResource& node) {
  return node.status.state == NodeState::Draining && node.spec.drain_reason != kDisabled;
}

bool is_draining(const NodeResource& node, const GpuStatus& gpu) {
  return is_draining(node) || gpu.fault.contains(kDraining);
}

Json device_of(const GpuStatus& gpu) {
  return Json::map({{"id", gpu.index},
                    {"brand", gpu.simulated ? gpu.model + " (simulated)" : gpu.model},
                    {"uuid", gpu.uuid},
                    {"type", device_type(gpu.model)}});
}

Json container_of(const NodeResource& node, JobId job) {
  std::vector<Json> devices;
  for (const GpuStatus& gpu : node.status.gpus) {
    if (std::ranges::count(gpu.jobs, job) > 0) devices.push_back(device_of(gpu));
  }
  return Json::map({{"id", container_id(job, node.metadata.name)},
                    {"state", "STATE_RUNNING"},
                    {"parent", job},
                    {"devices", devices}});
}

Json stats_by(const PooledNode& pooled, auto key_of) {
  struct Counts {
    int total = 0;
    int disabled = 0;
    int draining = 0;
    int running = 0;
  };
  std::map<std::string_view, Counts> counts;
  for (const GpuStatus& gpu : pooled.node.status.gpus) {
    Counts& each = counts[key_of(gpu)];
    ++each.total;
    each.disabled += pooled.offers(gpu) ? 0 : 1;
    each.draining += is_draining(pooled.node, gpu) ? 1 : 0;
    each.running += gpu.in_use > GpuAmount() ? 1 : 0;
  }
  Json stats = Json::map();
  for (const auto& [key, each] : counts) {
    stats.add(
        key, Json::map({{"total", each.total},
                        {"disabled", each.disabled},
                        {"draining", each.draining},
                        {"states", Json::map({{"STATE_RUNNING",
                                               each.running == 0 ? Json::absent() : Json(each.running)}})}}));
  }
  return stats;
}

}  // namespace

std::string_view device_type(std::string_view gpu_model) {
  const std::optional<GpuModel> known = find_gpu_model(gpu_model);
  return (known && known->vendor == "amd") || gpu_model_matches("amd", gpu_model) ? "TYPE_ROCM" : "TYPE_CUDA";
}

Json slot_of(const PooledNode& pooled, const GpuStatus& gpu) {
  // A slot has room for one container, so of jobs that share a GPU only the first shows.
  return Json::map(
      {{"id", std::to_string(gpu.index)},
       {"enabled", pooled.offers(gpu)},
       {"draining", is_draining(pooled.node, gpu)},
       {"device", device_of(gpu)},
       {"container", gpu.jobs.empty() ? Json::absent() : container_of(pooled.node, gpu.jobs.front())}});
}

Json agent_of(const PooledNode& pooled, AgentView view) {
  const NodeResource& node = pooled.node;
  Json slots = Json::map();
  if (view.has_slots) {
    for (const GpuStatus& gpu : node.status.gpus) slots.add(std::to_string(gpu.index), slot_of(pooled, gpu));
  }
  Json containers = Json::map();
  if (view.has_containers) {
    for (const JobId job : node.status.jobs)
      containers.add(container_id(job, node.metadata.name), container_of(node, job));
  }
  std::vector<std::string> addresses{node.status.private_ip, node.status.public_ip};
  std::erase(addresses, "");
  return Json::map(
      {{"id", node.metadata.name},
       {"registeredTime", node.status.ready_at.value_or(node.status.created_at)},
       {"slots", slots},
       {"containers", containers},
       {"resourcePools", pooled.pools},
       {"addresses", addresses},
       {"enabled", node.status.state == NodeState::Ready},
       {"draining", is_draining(node)},
       {"version", node.status.agent_version},
       {"slotStats",
        Json::map(
            {{"typeStats", stats_by(pooled, [](const GpuStatus& gpu) { return device_type(gpu.model); })},
             {"brandStats",
              stats_by(pooled, [](const GpuStatus& gpu) { return std::string_view(gpu.model); })}})}});
}

}  // namespace weir::api::determined
