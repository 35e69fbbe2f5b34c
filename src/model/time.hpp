#pragma once

#include <chrono>
#include <optional>

#include "model/describe.hpp"

namespace weir {

using Duration = std::chrono::milliseconds;
using Time = std::chrono::sys_time<Duration>;
using std::chrono_literals::operator""ms;   // NOLINT(misc-unused-using-decls)
using std::chrono_literals::operator""s;    // NOLINT(misc-unused-using-decls)
using std::chrono_literals::operator""min;  // NOLINT(misc-unused-using-decls)
using std::chrono_literals::operator""h;    // NOLINT(misc-unused-using-decls)

/// A duration, or "never".
struct Timeout {
  std::optional<Duration> length;

  /// When it runs out if it starts at `start`.
  std::optional<Time> from(Time start) const {
    return length ? std::optional(start + *length) : std::nullopt;
  }
  bool operator==(const Timeout&) const = default;
};

/// A span of time that includes `from` and excludes `to`.
struct Period {
  Time from = Time::min();
  Time to = Time::max();

  bool contains(Time time) const { return from <= time && time < to; }
};

/// The UTC month written as "2026-11".
Result<Period> parse_month(std::string_view text);

/// `first`, doubled for each failure after the first, up to `longest`.
Duration backoff(int failures, Duration first, Duration longest);

template <>
struct TextForm<Duration> {
  static constexpr std::string_view kName = "duration";
  static constexpr std::string_view kExample = "1h30m";
  static Result<Duration> parse(std::string_view text);
  static std::string print(Duration value);
};

template <>
struct TextForm<Timeout> {
  static constexpr std::string_view kName = "duration or never";
  static constexpr std::string_view kExample = "5m";
  static Result<Timeout> parse(std::string_view text);
  static std::string print(Timeout value);
};

/// RFC 3339, in UTC, to the millisecond.
template <>
struct TextForm<Time> {
  static constexpr std::string_view kName = "time";
  static constexpr std::string_view kExample = "2026-11-05T09:30:00.000Z";
  static Result<Time> parse(std::string_view text);
  static std::string print(Time value);
};

}  // namespace weir
