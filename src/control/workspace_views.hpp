#pragma once

#include <span>

#include "control/state.hpp"

namespace weir::control {

/// In the order given. It walks the jobs once, however many workspaces there are.
std::vector<WorkspaceResource> present_together(const State& state,
                                                std::span<const Workspace* const> workspaces);

}  // namespace weir::control
