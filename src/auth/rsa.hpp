#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace weir::auth {

/// The raw signature that JSON Web Tokens call RS256. Nothing unless the key is RSA, in PEM, without a
/// passphrase.
std::optional<std::string> sign_rs256(std::string_view private_key, std::string_view text);

}  // namespace weir::auth
