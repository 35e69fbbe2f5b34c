#pragma once

#include "control/state.hpp"

namespace weir::control {

/// Refuses a key for an unknown user, and a join token for a group that is unknown or rented.
Result<> add_credential(State& state, std::string_view actor, const Credential& credential);

Result<const Credential*> find_credential(const State& state, CredentialKind kind, std::string_view id);

/// With the sessions that it has opened.
Result<> revoke(State& state, std::string_view actor, CredentialKind kind, std::string_view id);

void revoke_all(State& state, std::string_view actor, CredentialKind kind, std::string_view subject);

/// For a workspace that is deleted, so that the next of its name does not inherit them.
void revoke_limited_to(State& state, std::string_view actor, std::string_view workspace);

}  // namespace weir::control
