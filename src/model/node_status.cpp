#include "model/node_status.hpp"

#include "model/gpu_models.hpp"

namespace weir {
namespace {

GpuStatus status_of(const Node& node, const Device& gpu) {
  GpuStatus status = status_of_model(gpu.model);
  status.index = gpu.index;
  status.uuid = gpu.uuid;
  status.simulated = gpu.simulated;
  status.parent = gpu.parent;
  status.links = gpu.links;
  status.fault = node.why_withheld(gpu);
  if (gpu.memory) status.memory = gpu.memory;
  return status;
}

}  // namespace

GpuStatus status_of_model(const std::string& name) {
  GpuStatus status{.model = name};
  if (const auto model = find_gpu_model(name)) {
    status.vendor = model->vendor;
    status.architecture = model->architecture;
    status.memory = model->memory;
    status.tflops = model->tflops;
  }
  return status;
}

NodeResource present(const Node& node) {
  const Shape shape = node.shape();
  NodeStatus status{.state = NodeState::Gone,
                    .message = node.released_because.value_or(""),
                    .node_group = node.group,
                    .instance_type = node.instance_type,
                    .labels = node.labels,
                    .architecture = shape.architecture,
                    .cpus = shape.cpus,
                    .memory = shape.memory,
                    .private_ip = node.private_ip,
                    .created_at = node.created_at,
                    .ready_at = node.ready_at,
                    .idle_since = node.idle_since,
                    .gone_at = node.gone_at,
                    .cost = node.cost};
  if (node.launch) {
    status.purchase = node.launch->offer.purchase;
    status.sponsor = node.rental.sponsor;
    status.zone = node.launch->offer.zone;
  }
  if (node.instance) {
    status.instance_id = node.instance->id;
    status.zone = node.instance->zone;
    status.public_ip = node.instance->public_ip;
  }
  if (node.registration) {
    status.agent_version = node.registration->agent_version;
    const Inventory& inventory = node.registration->inventory;
    for (const Device& gpu : inventory.gpus) status.gpus.push_back(status_of(node, gpu));
    for (const Device& gpu : node.missing_gpus) status.missing_gpus.push_back(gpu.uuid);
    status.unenforced = inventory.unenforced;
    status.addresses = inventory.addresses;
  }
  if (node.books) status.price_per_hour = node.books->price_per_hour;
  return {.metadata = {.name = node.name,
                       .labels = node.labels,
                       .uid = fmt::format("node-{}", node.id),
                       .resource_version = std::to_string(node.version)},
          .spec = node.spec,
          .status = std::move(status)};
}

}  // namespace weir
