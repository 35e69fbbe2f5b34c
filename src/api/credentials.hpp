#pragma once

#include "auth/sealer.hpp"
#include "model/credential.hpp"

namespace weir::api {

struct Minted {
  Credential credential;
  /// The secret, for its holder alone.
  std::string token;
};

/// Gives `wanted` an id and a new secret. The token pins the CA with this fingerprint.
Minted mint(Credential wanted, std::string ca_pin);

/// Lets the key sign requests as AWS's clients do, and gives the secret for that. It is not the token's, so
/// the store and the master key together still make no bearer token.
std::string add_aws_secret(Credential& key, const auth::Sealer& sealer);

std::string access_key_id(const Credential& key);

/// What Determined's clients send in place of a password.
std::string hashed_as_password(std::string_view password);

}  // namespace weir::api
