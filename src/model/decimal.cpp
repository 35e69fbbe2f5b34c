#include "model/decimal.hpp"

#include <algorithm>
#include <limits>

#include <fmt/core.h>

namespace weir {

std::optional<ScaledDecimal> parse_decimal(std::string_view text, std::int64_t scale) {
  constexpr int kMostDigits = 19;
  Wide digits = 0;
  Wide divisor = 1;
  int count = 0;
  bool past_point = false;
  for (const char letter : text) {
    if (letter == '.' && !past_point) {
      past_point = true;
      continue;
    }
    if (letter < '0' || letter > '9' || ++count > kMostDigits) return std::nullopt;
    digits = digits * 10 + (letter - '0');
    if (past_point) divisor *= 10;
  }
  const Wide product = digits * scale;
  if (count == 0 || product / divisor > std::numeric_limits<std::int64_t>::max()) return std::nullopt;
  return ScaledDecimal{.value = static_cast<std::int64_t>(product / divisor),
                       .exact = product % divisor == 0};
}

std::string print_decimal(std::int64_t value, DecimalPlaces places) {
  std::string text = fmt::format("{:0{}}", value < 0 ? -value : value, places.stored + 1);
  int shown = places.stored;
  for (; shown > places.least_shown && text.back() == '0'; --shown) text.pop_back();
  if (shown > 0) text.insert(text.end() - shown, '.');
  return value < 0 ? "-" + text : text;
}

std::string_view take_number(std::string_view& text) {
  const std::string_view number = text.substr(0, text.find_first_not_of("0123456789."));
  text.remove_prefix(number.size());
  return number;
}

}  // namespace weir
