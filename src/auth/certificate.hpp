#pragma once

#include <span>
#include <string>
#include <string_view>

#include "model/error.hpp"
#include "model/time.hpp"

namespace weir::auth {

/// Certificates and the key of the first, in PEM.
struct Identity {
  /// The holder's own certificate, then its issuers.
  std::string chain;
  std::string private_key;
};

/// A self-signed CA with a new P-256 key, valid from a day before `now` for 20 years.
Result<Identity> create_ca(Time now);

/// A server's identity for DNS names and IP addresses, with a new key and with the CA at the end of its
/// chain. It is valid from a day before `now` for 825 days, the most that Apple's systems accept, so issue
/// one at every start.
Result<Identity> issue_server_identity(const Identity& ca, std::span<const std::string> names, Time now);

/// What tokens pin: the first 32 hex digits of the SHA-256 of the DER of the first certificate in `pem`.
Result<std::string> fingerprint(std::string_view pem);

/// Checks that the chain and the key parse, and that the key is the first certificate's.
Result<> check_identity(const Identity& identity);

}  // namespace weir::auth
