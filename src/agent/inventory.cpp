#include "agent/inventory.hpp"

#include "model/text.hpp"
#include "os/host.hpp"
#include "os/process.hpp"

namespace weir::agent {
namespace {

/// None while there is no driver, which a node's first minutes may yet bring.
std::vector<Device> nvidia_gpus() {
  const Result<os::Captured> listing =
      os::run_command({"nvidia-smi", "--query-gpu=index,uuid,name", "--format=csv,noheader"}, 1min);
  std::vector<Device> gpus;
  if (!listing) return gpus;
  for (const std::string_view line : split(listing->output, '\n')) {
    const std::vector<std::string_view> cells = split(line, ',');
    const auto index = parse_integer(trim(cells.front()));
    if (cells.size() != 3 || !index || *index < 0 || *index >= kMostGpusPerNode) continue;
    gpus.push_back({.index = static_cast<int>(*index),
                    .uuid = std::string(trim(cells[1])),
                    .model = std::string(trim(cells[2]))});
  }
  return gpus;
}

}  // namespace

Inventory take_inventory(const Options& options, std::string_view name) {
  Inventory inventory{.cpus = options.cpus.value_or(os::machine_cpus()),
                      .memory = options.memory.value_or(os::machine_memory()),
                      .architecture = os::machine_architecture()};
  if (options.simulate_gpus) {
    inventory.gpus = simulated_devices(name, *options.simulate_gpus);
  } else if (options.expected_gpus > 0) {
    inventory.gpus = nvidia_gpus();
  }
  return inventory;
}

}  // namespace weir::agent
