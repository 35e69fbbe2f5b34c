#pragma once

// Agents joining, reconnecting and dropping out.

#include "control/state.hpp"

namespace weir::control {

/// The node of a launch whose token has not been spent.
Result<NodeId> find_unjoined(const State& state, const std::string& launch_token);

/// Whether `proof` is a known node's credential, an unspent launch token or a valid join token. If so,
/// gives the `lostAfter` of its group.
Result<Timeout> check_proof(const State& state, const AgentProof& proof);

void observe(State& state, const observation::AgentHello& greeting);
void observe(State& state, const observation::AgentDisconnected& loss);

}  // namespace weir::control
