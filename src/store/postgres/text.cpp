#include "store/postgres/text.hpp"

#include "auth/crypto.hpp"
#include "model/text.hpp"

namespace weir::store::postgres {
namespace {

using namespace std::string_view_literals;

/// U+F8FE.
constexpr std::string_view kMark = "\xEF\xA3\xBE";

std::string escaped(std::string_view bytes) {
  std::string text;
  for (const char& byte : bytes) text.append(kMark).append(auth::to_hex({&byte, 1}));
  return text;
}

}  // namespace

std::string to_stored(std::string_view text) {
  std::string stored;
  while (true) {
    const std::size_t valid = valid_utf8_prefix(text);
    stored += replaced(replaced(text.substr(0, valid), kMark, escaped(kMark)), "\0"sv, escaped("\0"sv));
    if (valid == text.size()) return stored;
    stored += escaped(text.substr(valid, 1));
    text.remove_prefix(valid + 1);
  }
}

std::string from_stored(std::string_view stored) {
  std::string text;
  for (std::size_t at = stored.find(kMark); at != std::string_view::npos; at = stored.find(kMark)) {
    text.append(stored.substr(0, at))
        .append(auth::from_hex(stored.substr(at + kMark.size(), 2)).value_or(""));
    stored.remove_prefix(std::min(at + kMark.size() + 2, stored.size()));
  }
  return text.append(stored);
}

}  // namespace weir::store::postgres
