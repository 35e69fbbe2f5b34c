#pragma once

#include "model/job.hpp"
#include "schedule/node_index.hpp"
#include "schedule/policy.hpp"

namespace weir::schedule {

bool fits_any(std::span<const Shape> shapes, const Demand& demand);

/// Refuses a demand that would fit no node that the pool has or could rent, even if that were empty, and
/// names the nearest shapes. A static group with neither nodes nor types could turn out to be anything, so it
/// refuses nothing.
Result<> check_feasible(const Demand& demand, const PoolPolicy& pool, const NodeIndex& nodes);

/// Why a job waits for which no node has room.
Wait why_no_room(const Demand& demand, const PoolPolicy& pool, const NodeIndex& nodes);

}  // namespace weir::schedule
