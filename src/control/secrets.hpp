#pragma once

// Secrets, which are only ever seen sealed here. A job takes their values as each attempt starts.

#include "control/state.hpp"

namespace weir::control {

/// Says whether it is new.
Result<bool> put_secret(State& state, std::string_view actor, Secret secret);

/// Refuses if that would leave an unfinished job or a service without it.
Result<> delete_secret(State& state, std::string_view actor, const std::string& key);

/// For a user or a workspace that is deleted, so that the next of its name does not inherit them.
void delete_secrets_of(State& state, std::string Secret::* owner, std::string_view name);

/// Whether each has a secret of the user's, or else of the workspace's.
Result<> check_secrets(const State& state, const std::string& user, const std::string& workspace,
                       const SecretNames& names);

/// By variable.
std::map<std::string, std::string> sealed_secrets(const State& state, const Submission& submission);

}  // namespace weir::control
