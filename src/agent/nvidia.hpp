#pragma once

#include "agent/gpu_report.hpp"

namespace weir::agent {

/// For each GPU's index, those that NVLink joins it to, from what `nvidia-smi topo -m` prints.
std::map<int, std::vector<int>> read_nvlinks(std::string_view matrix);

/// Reads a node's GPUs through `nvidia-smi`. A GPU in MIG mode is its MIG devices, which are numbered after
/// all GPUs.
class NvidiaGpus {
 public:
  /// `root` is put before the paths of the driver's files.
  explicit NvidiaGpus(std::string root = "") : root_(std::move(root)) {}

  /// It runs the tool once, unless the GPUs have changed or some are in MIG mode.
  Result<GpuReport> read(const Tool& tool);

 private:
  std::string root_;
  /// The GPUs for which the next two were asked.
  std::vector<std::string> uuids_;
  std::string listing_;
  std::map<int, std::vector<int>> links_;
};

}  // namespace weir::agent
