#pragma once

// What a node is told, so that it can run its rank of an attempt.

#include "control/state.hpp"

namespace weir::control {

/// Tells the rank's node, which must be connected, to start it.
void send_start(State& state, const Job& job, const Rank& rank);

/// Where the first rank of the job's last attempt listens: for the others of its gang or, if it is a replica,
/// for requests.
int port_of(const Job& job);

std::string comma_separated(std::span<const int> numbers);

/// Its own, and those that name it.
Environment job_variables(const Job& job);

/// Tells a replica its port and its service.
void address_replica(const Job& job, std::vector<std::string>& command, Environment& environment);

}  // namespace weir::control
