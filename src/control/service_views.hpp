#pragma once

// What users see of services and templates.

#include "control/state.hpp"

namespace weir::control {

/// Without its endpoint, which only the server knows.
ServiceResource present(const State& state, const Service& service);
TemplateResource present(const State& state, const Template& settings);

/// The way to a replica.
struct Backend {
  ConnectionId connection;
  AttemptId attempt;
  int port = 0;
  /// Set, instead of the connection, if it is reached through this pool's engine.
  std::string pool;
};

/// Those that get requests.
std::vector<Backend> backends_of(const State& state, const Service& service);

}  // namespace weir::control
