#include "model/process.hpp"

#include <charconv>

#include "model/text.hpp"

namespace weir {

Result<Umask> TextForm<Umask>::parse(std::string_view text) {
  Umask umask;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), umask.bits, 8);
  if (error == std::errc() && end == text.end() && umask.bits <= 0777) return umask;
  return fail(ErrorCode::Invalid, "{} is not a umask; write it in octal, like {}", in_quotes(text), kExample);
}

}  // namespace weir
