#pragma once

#include "model/time.hpp"

namespace weir::providers {

/// Reads RFC 3339 to the second, and what vendors make of it: no seconds, a space for the T, GMT for the Z.
std::optional<Time> parse_timestamp(std::string_view text);

/// "2026-11-05T09:30:00Z".
std::string timestamp(Time time);

constexpr std::int64_t unix_seconds(Time time) {
  return time.time_since_epoch() / 1s;
}

}  // namespace weir::providers
