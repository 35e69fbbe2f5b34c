#pragma once

// Which limits a node can enforce, and in which cgroups.
//
// Each is enforced by the controller of version 1 where that is mounted, and otherwise in the attempt's
// cgroup of version 2. A memory cgroup of version 1 lies within the agent's own, so that the agent's limit
// covers its jobs. Version 2 has one hierarchy, in which they must lie outside, to outlive the agent's
// service.

#include "agent/launch.hpp"

namespace weir::agent {

/// What this node cannot hold jobs to. The first call finds out by trying.
std::vector<Limit> unenforced_limits(const StateDirectory& state, Containment containment);

/// Only for the limits that the node can enforce, and that the job could reach.
Cgroups cgroups_for(const StateDirectory& state, const message::Start& start, Containment containment);

/// All that an attempt may have left, even if an agent in another memory cgroup made them.
std::vector<os::Cgroup> cgroups_left_by(const StateDirectory& state, AttemptId id);

}  // namespace weir::agent
