#include "api/credentials.hpp"

#include "auth/crypto.hpp"
#include "auth/token.hpp"

namespace weir::api {

Minted mint(Credential wanted, std::string ca_pin) {
  const auto kind = wanted.kind == CredentialKind::Key ? auth::TokenKind::Key : auth::TokenKind::Join;
  const auth::Token token = auth::Token::mint(kind, std::move(ca_pin));
  wanted.id = token.id;
  wanted.secret_hash = auth::sha256_hex(token.secret);
  return {.credential = std::move(wanted), .token = token.print()};
}

}  // namespace weir::api
