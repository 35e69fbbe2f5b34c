#include "api/credentials.hpp"

#include "auth/crypto.hpp"
#include "auth/token.hpp"
#include "model/text.hpp"

namespace weir::api {

Minted mint(Credential wanted, std::string ca_pin) {
  const auto kind = wanted.kind == CredentialKind::Key ? auth::TokenKind::Key : auth::TokenKind::Join;
  const auth::Token token = auth::Token::mint(kind, std::move(ca_pin));
  wanted.id = token.id;
  wanted.secret_hash = auth::sha256_hex(token.secret);
  if (kind == auth::TokenKind::Key && wanted.parent.empty())
    wanted.password_hash = auth::sha256_hex(hashed_as_password(token.print()));
  return {.credential = std::move(wanted), .token = token.print()};
}

std::string add_aws_secret(Credential& key, const auth::Sealer& sealer) {
  // Forty characters, as AWS's own have.
  std::string secret = auth::random_hex(20);
  key.sealed_secret = sealer.seal(secret);
  return secret;
}

std::string access_key_id(const Credential& key) {
  return "WEIR0000" + upper(key.id);
}

std::string hashed_as_password(std::string_view password) {
  constexpr std::string_view kPublicSalt = "GubPEmmotfiK9TMD6Zdw";
  return auth::sha512_hex(fmt::format("{}{}", kPublicSalt, password));
}

}  // namespace weir::api
