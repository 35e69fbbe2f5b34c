#pragma once

// The changes to pools and groups that would make Weir lose sight of what an engine or its provider has.

#include "control/state.hpp"

namespace weir::control {

/// Checks a pool of `next` against its groups, and against what it is now. It need not have an engine.
Result<> check_engine_pool(const State& state, const Configuration& next, const Pool& pool);

Result<> check_managed_change(const State& state, const NodeGroup& group, const NodeGroupSpec& wanted);

}  // namespace weir::control
