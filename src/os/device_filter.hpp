#pragma once

// Keeping a cgroup's processes from devices, whatever the files by which they try to reach them.

#include <optional>
#include <span>
#include <string>

#include "os/cgroup.hpp"

namespace weir::os {

struct DeviceNumber {
  bool is_block = false;
  unsigned major = 0;
  unsigned minor = 0;
};

/// Nothing if there is no such file, or it is no device.
std::optional<DeviceNumber> device_at(const std::string& path);

/// For a cgroup of the version 1 controller `devices`.
Result<> deny_by_rules(const Cgroup& cgroup, std::span<const DeviceNumber> devices);

/// For a cgroup of version 2. The BPF program goes with the cgroup.
Result<> deny_by_program(const Cgroup& cgroup, std::span<const DeviceNumber> devices);

}  // namespace weir::os
