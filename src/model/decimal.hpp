#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace weir {

__extension__ using Wide = __int128;

/// `value * numerator / denominator`, rounded towards zero, without overflow on the way.
constexpr std::int64_t scaled(std::int64_t value, std::int64_t numerator, std::int64_t denominator) {
  return static_cast<std::int64_t>(Wide{value} * numerator / denominator);
}

struct ScaledDecimal {
  std::int64_t value;
  bool exact;  ///< False if rounding down lost something.
};

/// An unsigned decimal such as "12.5", times `scale`, with no floating point involved. Nothing if the text is
/// something else or the product is too large.
std::optional<ScaledDecimal> parse_decimal(std::string_view text, std::int64_t scale);

struct DecimalPlaces {
  int stored;       ///< The value is in units of ten to the minus this.
  int least_shown;  ///< Trailing zeros are dropped down to this many places.
};
std::string print_decimal(std::int64_t value, DecimalPlaces places);

/// Removes the digits and points at the start of `text`, and returns them.
std::string_view take_number(std::string_view& text);

}  // namespace weir
