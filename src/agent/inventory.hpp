#pragma once

#include "agent/agent.hpp"

namespace weir::agent {

/// What the node called `name` offers: the machine's CPUs and memory unless `options` say otherwise, and the
/// GPUs that they simulate. If they expect GPUs instead, those that `nvidia-smi` lists, which can take
/// seconds.
Inventory take_inventory(const Options& options, std::string_view name);

}  // namespace weir::agent
