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

/// A new CA that an old one vouches for, so that whoever trusts the old one accepts what the new one signs.
struct Successor {
  /// Its chain goes on with the old CA's.
  Identity identity;
  /// The same name and key, self-signed, for those who are to trust only the new one.
  std::string root;
};
Result<Successor> create_successor(const Identity& ca, Time now);

inline constexpr std::chrono::days kServerLifetime{825};
/// Certificates are valid from this long before they are issued, for the sake of clocks that are behind.
inline constexpr std::chrono::days kBackdating{1};

/// A server's identity for DNS names and IP addresses, with a new key and with the CA at the end of its
/// chain. Its lifetime is the most that Apple's systems accept.
Result<Identity> issue_server_identity(const Identity& ca, std::span<const std::string> names, Time now);

/// What tokens pin: the first 32 hex digits of the SHA-256 of the DER of the first certificate in `pem`.
Result<std::string> fingerprint(std::string_view pem);

/// Checks that the chain and the key parse, and that the key is the first certificate's.
Result<> check_identity(const Identity& identity);

}  // namespace weir::auth
