#pragma once

#include "model/messages.hpp"

namespace weir::agent {

enum class GpuVendor : std::uint8_t { Nvidia, Amd };

/// Nothing if the job has no real GPU.
std::optional<GpuVendor> vendor_of(const std::vector<Device>& gpus);

/// Whether a job can open its node's other GPUs. The vendors' libraries number only those that it can.
enum class OtherGpus : std::uint8_t { Open, Closed };

/// Sets the variables that lead CUDA or ROCm to the job's real GPUs. Those of simulated ones stay as they
/// are.
void point_to_gpus(message::Start& start, OtherGpus others);

}  // namespace weir::agent
