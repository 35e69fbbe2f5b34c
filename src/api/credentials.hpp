#pragma once

#include "model/credential.hpp"

namespace weir::api {

struct Minted {
  Credential credential;
  /// The secret, for its holder alone.
  std::string token;
};

/// Gives `wanted` an id and a new secret. The token pins the CA with this fingerprint.
Minted mint(Credential wanted, std::string ca_pin);

}  // namespace weir::api
