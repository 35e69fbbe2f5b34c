#pragma once

#include "agent/gpu_report.hpp"

namespace weir::agent {

/// Reads a node's GPUs through `rocm-smi`. Their render nodes and counts of errors come from /sys, before
/// which `root` is put. One without a unique id is known by its address on the bus.
Result<GpuReport> read_amd_gpus(const Tool& tool, const std::string& root = "");

}  // namespace weir::agent
