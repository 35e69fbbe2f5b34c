#pragma once

// Secrets, and the submitter's environment, are encrypted as they enter the server, and decrypted only on
// their way to an agent or an engine, so neither `control` nor the store ever has them in the clear.

#include "auth/sealer.hpp"
#include "model/effects.hpp"

namespace weir::gateway {

/// Empty for an empty environment.
std::string seal_environment(const auth::Sealer& sealer, std::string_view user,
                             const Environment& environment);
Result<Environment> open_environment(const auth::Sealer& sealer, const std::string& sealed);

/// Adds to the environment of the start's message all that came sealed with it.
Result<> open_secrets(const auth::Sealer& sealer, effect::Start& start);

}  // namespace weir::gateway
