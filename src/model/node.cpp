#include "model/node.hpp"

namespace weir {

Result<> complete(NodeSpec& spec) {
  constexpr std::size_t kLongestReason = 1024;
  if (!spec.drained && !spec.drain_reason.empty())
    return fail_at("spec.drainReason", "only a drained node has one");
  if (std::ssize(spec.disabled_gpus) > kMostGpusPerNode)
    return fail_at("spec.disabledGpus", "name at most {}", kMostGpusPerNode);
  for (const DisabledGpu& gpu : spec.disabled_gpus) {
    WEIR_TRY(check_text(gpu.uuid, kLongestReason, "spec.disabledGpus"));
    WEIR_TRY(check_text(gpu.reason, kLongestReason, "spec.disabledGpus"));
  }
  return check_text(spec.drain_reason, kLongestReason, "spec.drainReason");
}

Shape Node::shape() const {
  Shape shape = registration ? registration->inventory.shape() : Shape{};
  if (launch) shape = launch->offer.shape_in(group);
  shape.labels = labels;
  shape.group = group;
  if (!launch) shape.instance_type = instance_type;
  return shape;
}

std::string Node::why_withheld(const Device& gpu) const {
  const Inventory& inventory = registration.value().inventory;
  const auto disabled = std::ranges::find_if(spec.disabled_gpus, [&](const DisabledGpu& each) {
    return each.uuid == gpu.uuid || (!gpu.parent.empty() && each.uuid == gpu.parent);
  });
  if (disabled != spec.disabled_gpus.end())
    return disabled->reason.empty() ? "disabled" : "disabled: " + disabled->reason;
  if (!inventory.gpu_fault.empty()) return inventory.gpu_fault;
  if (gpu.model != inventory.gpus.front().model)
    return "a node offers one model of GPU; a second agent can offer this one, with --devices";
  return gpu.fault;
}

}  // namespace weir
