#include "auth/token.hpp"

#include <algorithm>
#include <array>

#include "auth/crypto.hpp"
#include "model/text.hpp"

namespace weir::auth {
namespace {

/// In the order of TokenKind.
constexpr std::array<std::string_view, 4> kPrefixes{"weir-key", "weir-join", "weir-launch", "weir-node"};
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr std::size_t kIdBytes = 6;
constexpr std::size_t kSecretBytes = 32;
constexpr std::size_t kLongestPart = 128;

bool is_well_formed(std::string_view part) {
  return !part.empty() && part.size() <= kLongestPart && is_made_of(part, "-_");
}

}  // namespace

Token Token::mint(TokenKind kind, std::string pin) {
  return {
      .kind = kind, .id = random_hex(kIdBytes), .secret = random_hex(kSecretBytes), .pin = std::move(pin)};
}

Result<Token> Token::parse(std::string_view text) {
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  text = trim(text);
  if (text.empty()) return fail(ErrorCode::Invalid, "the token is empty");

  const auto parts = split(text, '.');
  const auto* const prefix = std::ranges::find(kPrefixes, parts.front());
  if (prefix == kPrefixes.end()) {
    return fail(ErrorCode::Invalid, "this is not a Weir token, which starts with one of {}",
                join(kPrefixes, ", "));
  }
  if (parts.size() < 3 || parts.size() > 4 || !std::ranges::all_of(parts, is_well_formed)) {
    return fail(ErrorCode::Invalid,
                "the token is cut short or damaged; copy it again, whole and on one line");
  }
  return Token{.kind = static_cast<TokenKind>(prefix - kPrefixes.begin()),
               .id = std::string(parts[1]),
               .secret = std::string(parts[2]),
               .pin = parts.size() == 4 ? std::string(parts[3]) : std::string()};
}

std::string Token::print() const {
  return fmt::format("{}.{}.{}{}{}", kPrefixes.at(std::to_underlying(kind)), id, secret,
                     pin.empty() ? "" : ".", pin);
}

}  // namespace weir::auth
