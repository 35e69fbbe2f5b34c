#pragma once

#include "schedule/cluster.hpp"

namespace weir::schedule {

/// Whether up to `nodes` nodes of one of these shapes could run the request.
bool fits_any(std::span<const Shape> shapes, const Request& request, int nodes);

/// Whether the nodes that the pool has could run the request, if they were empty.
bool would_fit(const Request& request, const PoolPolicy& pool, const std::vector<Kind>& kinds);

/// Refuses a request that would not fit the nodes that the pool has or could rent, even if they were empty,
/// and names the nearest shapes. A static group with neither nodes nor types could turn out to be anything,
/// so it refuses nothing.
Result<> check_feasible(const Request& request, const PoolPolicy& pool, const std::vector<Kind>& kinds);

/// Refuses a request that by itself is past one of its workspace's limits.
Result<> check_limits(const Request& request, const std::string& pool, const std::string& workspace,
                      const WorkspaceSpec& spec);

/// Why a job waits for which no node has room.
Wait why_no_room(const Request& request, const PoolPolicy& pool, const std::vector<Kind>& kinds);

}  // namespace weir::schedule
