#include "agent/inventory.hpp"

#include "os/host.hpp"

namespace weir::agent {

Inventory take_inventory(const Options& options, std::string_view name) {
  Inventory inventory{.cpus = options.cpus.value_or(os::machine_cpus()),
                      .memory = options.memory.value_or(os::machine_memory()),
                      .architecture = os::machine_architecture()};
  if (options.simulate_gpus) inventory.gpus = simulated_devices(name, *options.simulate_gpus);
  return inventory;
}

}  // namespace weir::agent
