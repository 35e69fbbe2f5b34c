#pragma once

// How nodes and groups stand, in users' words, and how they add up.

#include <algorithm>

#include "control/state.hpp"
#include "model/node_status.hpp"

namespace weir::control {

/// One failed call is weather. This many in a row need a person.
inline constexpr int kFailuresWorthTelling = 3;

/// With why, if that needs saying.
std::pair<NodeState, std::string> condition_of(const State& state, const LiveNode& node);
std::string why_drained(const Node& node);
/// Whether its agent has joined, and it is not being given back.
bool is_in_service(const Node& node);

NodeGroupState state_of(const State& state, const NodeGroup& group);
std::vector<std::string> errors_of(const State& state, const NodeGroup& group);
int ready_nodes(const State& state, const LiveGroup& group);

/// Adds the GPUs of a node that has joined to the totals of a pool or an overview.
void count_gpus(auto& totals, const LiveNode& node) {
  totals.gpus += node.stored.shape().gpus.count;
  totals.gpus_in_use += node.used.gpus;
  if (const auto& registration = node.stored.registration) {
    totals.simulated_gpus +=
        static_cast<int>(std::ranges::count_if(registration->inventory.gpus, &Device::simulated));
  }
}

void count_job(auto& totals, const Job& job) {
  ++(job.is_waiting() ? totals.jobs_queued : totals.jobs_running);
}

}  // namespace weir::control
