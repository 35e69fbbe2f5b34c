#pragma once

// What users see of engines.

#include "control/state.hpp"
#include "model/job_status.hpp"
#include "model/node_status.hpp"

namespace weir::control {

/// For a job that waits in an engine: as a queued one, with the engine's reason and estimate.
JobSnapshot snapshot_in_engine(const State& state, const Job& job);

/// What holds up a job that the engine has placed and not started, or does not stop. Empty if nothing does.
std::string trouble_in_engine(const State& state, const Job& job);

/// The engines' own nodes, as of their last surveys.
std::vector<NodeResource> engine_nodes(const State& state);

/// Adds what only its engine knows of a node that Weir rents.
void add_engine_facts(const State& state, const LiveNode& node, NodeStatus& status);

/// Adds the pool's engine, and its nodes.
void add_engine_facts(const State& state, const std::string& pool, PoolStatus& status);

/// One for each engine, from its last round.
std::vector<Finding> diagnose_engines(const State& state);

/// What an operator should know of the pool's engine. Empty if all is well.
std::string engine_trouble(const LiveEngine& live);

}  // namespace weir::control
