// What nvidia-smi and rocm-smi print. Each part of the input answers one run of the tool.

#include "agent/amd.hpp"
#include "agent/nvidia.hpp"
#include "targets.hpp"

namespace weir::fuzz {
namespace {

agent::Tool tool_that_prints(std::string_view input) {
  return [parts = parts_of(input), next = std::size_t{0}](const auto& /*arguments*/) mutable {
    return os::Captured{.output = std::string(next < parts.size() ? parts[next++] : "")};
  };
}

bool is_sound(const Result<agent::GpuReport>& report) {
  if (!report) return false;
  for (const agent::SeenGpu& gpu : *report) {
    ensure(gpu.device.index >= 0 && !gpu.device.uuid.empty(), "a GPU has an index and a UUID");
    ensure(gpu.device.memory.value_or(Bytes()) >= Bytes(), "its memory is not negative");
  }
  return true;
}

bool nvidia_smi(std::string_view input) {
  return is_sound(agent::NvidiaGpus(scratch_directory()).read(tool_that_prints(input)));
}

bool rocm_smi(std::string_view input) {
  return is_sound(agent::read_amd_gpus(tool_that_prints(input), scratch_directory()));
}

}  // namespace

Targets gpu_tool_targets() {
  return {{"nvidia_smi", nvidia_smi}, {"rocm_smi", rocm_smi}};
}

}  // namespace weir::fuzz
