#pragma once

#include "auth/sealer.hpp"
#include "auth/token.hpp"
#include "model/effects.hpp"
#include "net/http.hpp"

namespace weir::gateway {

/// The token in a request's `Authorization: Bearer` header.
Result<auth::Token> bearer_token(const net::Request& request);

/// The join token for one launch. It is a signature over the launch's own token, so it need not be stored,
/// and a retry sends the very same request.
auth::Token launch_token(const auth::Sealer& sealer, const LaunchRequest& launch, std::string pin);

/// The token of the launch whose join token is the request's bearer token. It may have been spent.
Result<std::string> read_launch_token(const auth::Sealer& sealer, const net::Request& request);

/// What the headers of an agent's request claim. Only `control` can tell whether that is enough.
Result<AgentProof> read_proof(const auth::Sealer& sealer, const net::Request& request);

}  // namespace weir::gateway
