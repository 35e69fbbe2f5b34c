#pragma once

// What an engine can do for a job, and what the job comes to on its nodes.

#include "control/state.hpp"

namespace weir::control {

/// Null for a pool of agents.
const EngineSpec* engine_of(const State& state, const std::string& pool);

/// Refuses, by name, what the pool's engine cannot do. Its nodes and limits count once they are known.
Result<> check_for_engine(const State& state, const Configuration& configuration, const JobSpec& spec,
                          const Pool& pool);

/// The same for the user's account, and for what only a replica has.
Result<> check_user_for_engine(const State& state, const User& user, const Pool& pool);
Result<> check_replica_for(const Replica& replica, const Pool& pool);

/// Refuses a job that the engine's own limits rule out.
Result<> check_engine_limits(const engine::Survey& survey, const JobSpec& spec, const Pool& pool);

struct Fit {
  /// Without a total: an engine is asked for so many nodes, with so many GPUs each.
  Request request;
  /// As an `engine::Order` has them.
  bool may_own = true;
  std::vector<std::string> gpu_models;
};

/// Fails if neither the engine's own nodes nor the pool's groups could run it, even if they were empty.
Result<Fit> fit_of(const Configuration& configuration, const LiveEngine& live, const JobSpec& spec,
                   const Pool& pool);

/// Takes up what the engine has said of its nodes.
void adopt_survey(LiveEngine& live, const EngineSpec& settings, engine::Survey survey);

}  // namespace weir::control
