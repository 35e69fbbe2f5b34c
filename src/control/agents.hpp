#pragma once

// Agents joining, reconnecting and dropping out.

#include "control/state.hpp"

namespace weir::control {

/// Whether `proof` is a known node's credential, an unspent launch token or a valid join token. If so,
/// gives the `lostAfter` of its group.
Result<Timeout> check_proof(const State& state, const AgentProof& proof);

void observe(State& state, const observation::AgentHello& greeting);
void observe(State& state, const observation::AgentDisconnected& loss);

}  // namespace weir::control
