#pragma once

#include "control/state.hpp"

namespace weir::control {

/// Refuses a key for an unknown user, and a join token for a group that is unknown or rented.
Result<> add_credential(State& state, std::string_view actor, const Credential& credential);

Result<const Credential*> find_credential(const State& state, CredentialKind kind, std::string_view id);

Result<> revoke(State& state, std::string_view actor, CredentialKind kind, std::string_view id);

void revoke_all(State& state, std::string_view actor, CredentialKind kind, std::string_view subject);

}  // namespace weir::control
