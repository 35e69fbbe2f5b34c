#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "model/error.hpp"

namespace weir::auth {

enum class TokenKind : std::uint8_t {
  Key,     ///< A user's API key.
  Join,    ///< Lets nodes join one group.
  Launch,  ///< Lets the node of one launch join, once.
  Node,    ///< One node's own credential.
};

/// A credential, written as "weir-<kind>.<id>.<secret>[.<pin>]". Each part is 1 to 128 letters, digits, "-"
/// or "_".
struct Token {
  TokenKind kind;
  /// Names the credential, and may be shown.
  std::string id;
  std::string secret;
  /// The fingerprint of the server's CA, or empty.
  std::string pin;

  /// A new token, with an id of 12 hex digits and a secret of 64.
  static Token mint(TokenKind kind, std::string pin = {});

  /// Ignores whitespace around the text, and a byte order mark. Errors never repeat the text.
  static Result<Token> parse(std::string_view text);
  std::string print() const;
};

}  // namespace weir::auth
