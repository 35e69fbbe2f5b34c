#pragma once

// What a Job and its pods say about an attempt. No I/O.

#include "engines/kubernetes/objects.hpp"

namespace weir::engines::kubernetes {

/// The pod that counts for each rank, or null: the one that has had a node, or else one that may yet get one.
std::vector<const Pod*> pods_by_rank(std::span<const Pod> pods, int ranks);

inline bool has_node(const Pod* pod) {
  return pod != nullptr && !pod->node.empty();
}

/// Whether it has had a node, and can no longer complete.
bool is_spoilt(const Pod& pod);

/// Why its container will not start, once waiting longer is of no use.
std::optional<std::string> start_failure(const Pod& pod, Time now);

/// Waiting, Placed or Running.
engine::Report progress_of(std::span<const Pod* const> ranks);

/// Completes the report of an attempt whose pods are all over. `job` is as it is now, or nothing if it is
/// gone.
void explain_end(const engine::Entry& entry, const std::optional<BatchJob>& job, std::span<const Pod> pods,
                 engine::Report& report);

/// Why a replica's pod takes no requests.
std::string why_not_ready(const Pod& pod);

}  // namespace weir::engines::kubernetes
