#pragma once

// What a vendor's tool says of a node's GPUs.

#include <functional>

#include "model/hardware.hpp"
#include "os/process.hpp"

namespace weir::agent {

/// A process that computes on a device.
struct GpuUser {
  int pid = 0;
  std::string name;
};

struct SeenGpu {
  Device device;
  GpuSample sample;
  std::vector<GpuUser> users;
};

using GpuReport = std::vector<SeenGpu>;

/// Runs the tool with these arguments. An error is for one that cannot be run or does not finish.
using Tool = std::function<Result<os::Captured>(const std::vector<std::string>& arguments)>;

/// The error for a tool that has run and listed no GPU, in its own first words.
Failure complaint_of(std::string_view tool, const os::Captured& said);

/// The words of a line, whatever space is between them.
std::vector<std::string_view> words_of(std::string_view line);

}  // namespace weir::agent
