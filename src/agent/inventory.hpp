#pragma once

#include <set>

#include "agent/agent.hpp"
#include "agent/nvidia.hpp"

namespace weir::agent {

/// One look at a node.
struct Look {
  /// Without what is unenforced.
  Inventory inventory;
  std::vector<GpuSample> samples;
  /// Those of the devices that `Options::devices` leaves to others.
  std::vector<std::string> other_files;
};

/// What the node offers besides real GPUs. It does not block.
Inventory plain_inventory(const Options& options);

/// Takes one look after another, each of which blocks for as long as the vendor's tool does.
class Surveyor {
 public:
  /// `key` is that of the agent's state directory.
  Surveyor(Options options, std::string key) : options_(std::move(options)), key_(std::move(key)) {}

  Look look();

 private:
  Result<GpuReport> read_gpus();
  /// With the faults of those that strangers hold.
  Result<GpuReport> read_checked_gpus();
  std::set<int> strangers_in(const GpuReport& report) const;

  Options options_;
  std::string key_;
  NvidiaGpus nvidia_;
  /// Once a tool has listed GPUs, no other is asked.
  std::string tool_;
  std::set<int> strangers_;
};

}  // namespace weir::agent
