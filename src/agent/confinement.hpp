#pragma once

#include "agent/launch.hpp"

namespace weir::agent {

/// What this node cannot hold jobs to.
inline std::vector<Limit> unenforced_limits(const StateDirectory& /*state*/, Containment /*containment*/) {
  return {Limit::Memory, Limit::Cpus, Limit::Devices};
}

}  // namespace weir::agent
