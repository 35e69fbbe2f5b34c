#include "agent/visible_gpus.hpp"

#include <algorithm>

#include "model/text.hpp"

namespace weir::agent {
namespace {

bool any_contains(const std::vector<std::string>& files, std::string_view part) {
  return std::ranges::any_of(files, [&](const std::string& file) { return file.contains(part); });
}

}  // namespace

std::optional<GpuVendor> vendor_of(const std::vector<Device>& gpus) {
  if (gpus.empty() || gpus.front().simulated) return std::nullopt;
  const Device& gpu = gpus.front();
  const std::string model = lower(gpu.model);
  const bool is_amd = any_contains(gpu.files, "/dri/") || model.contains("amd") ||
                      model.contains("instinct") || model.contains("radeon");
  return is_amd ? GpuVendor::Amd : GpuVendor::Nvidia;
}

void point_to_gpus(message::Start& start, OtherGpus others) {
  const std::optional<GpuVendor> vendor = vendor_of(start.gpus);
  if (!vendor) return;
  std::vector<std::string> positions;
  std::vector<std::string> indexes;
  std::vector<std::string> uuids;
  for (const Device& gpu : start.gpus) {
    positions.push_back(std::to_string(positions.size()));
    indexes.push_back(std::to_string(gpu.index));
    uuids.push_back(gpu.uuid);
  }
  const std::string numbers = join(others == OtherGpus::Closed ? positions : indexes, ",");

  Environment& environment = start.environment;
  if (vendor == GpuVendor::Amd) {
    // HIP reads the others after ROCm has applied the first, so they count within it.
    environment["ROCR_VISIBLE_DEVICES"] = numbers;
    environment["CUDA_VISIBLE_DEVICES"] = join(positions, ",");
    environment.erase("HIP_VISIBLE_DEVICES");
    environment.erase("GPU_DEVICE_ORDINAL");
    return;
  }
  // Much software expects numbers, so UUIDs are used only where CUDA's numbers are not those of nvidia-smi.
  const bool has_mig = std::ranges::any_of(start.gpus, [](const Device& gpu) { return !gpu.parent.empty(); });
  const bool sees_mig = others == OtherGpus::Open && any_contains(start.closed_files, "/nvidia-caps/");
  environment["CUDA_VISIBLE_DEVICES"] = has_mig || sees_mig ? join(uuids, ",") : numbers;
  environment["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID";
}

}  // namespace weir::agent
