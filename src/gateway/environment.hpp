#pragma once

// The submitter's environment is a secret. It is encrypted as it enters the server, and decrypted only on its
// way to an agent, so neither `control` nor the store ever has it in the clear.

#include "auth/sealer.hpp"
#include "model/messages.hpp"

namespace weir::gateway {

/// Empty for an empty environment.
std::string seal_environment(const auth::Sealer& sealer, const Environment& environment);
Result<Environment> open_environment(const auth::Sealer& sealer, std::string_view sealed);

}  // namespace weir::gateway
