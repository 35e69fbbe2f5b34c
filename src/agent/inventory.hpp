#pragma once

#include "agent/agent.hpp"

namespace weir::agent {

/// What the node called `name` offers: the machine's CPUs and memory unless `options` say otherwise, and the
/// GPUs that they simulate.
Inventory take_inventory(const Options& options, std::string_view name);

}  // namespace weir::agent
