#include "model/time.hpp"

#include "model/decimal.hpp"
#include "model/text.hpp"

namespace weir {
namespace {

namespace chrono = std::chrono;

struct Unit {
  std::string_view suffix;
  Duration length;
};
constexpr std::array kUnits{Unit{"d", 24h}, Unit{"h", 1h}, Unit{"m", 1min}, Unit{"s", 1s}, Unit{"ms", 1ms}};

/// Keeps every sum of times and durations far from overflow.
constexpr Duration kLongest = chrono::days(36'500);

/// Whether `text` is `pattern` with a digit in place of each '0'.
bool has_form(std::string_view text, std::string_view pattern) {
  return std::ranges::equal(text, pattern, [](char letter, char wanted) {
    return wanted == '0' ? letter >= '0' && letter <= '9' : letter == wanted;
  });
}

int number_at(std::string_view text, std::size_t start, std::size_t length) {
  return static_cast<int>(parse_integer(text.substr(start, length)).value_or(0));
}

chrono::year_month leading_month(std::string_view text) {
  return chrono::year(number_at(text, 0, 4)) / number_at(text, 5, 2);
}

}  // namespace

Result<Period> parse_month(std::string_view text) {
  if (!has_form(text, "0000-00") || !leading_month(text).ok()) {
    return fail(ErrorCode::Invalid, "{} is not a month; write it like 2026-11", in_quotes(text));
  }
  const chrono::year_month month = leading_month(text);
  return Period{.from = chrono::sys_days(month / 1), .to = chrono::sys_days((month + chrono::months(1)) / 1)};
}

Duration backoff(int failures, Duration first, Duration longest) {
  constexpr int kMostDoublings = 20;
  return std::min(first * (1 << std::clamp(failures - 1, 0, kMostDoublings)), longest);
}

Result<Duration> TextForm<Duration>::parse(std::string_view text) {
  std::string_view rest = trim(text);
  if (rest == "0") return 0ms;
  if (parse_decimal(rest, 1)) {
    return fail(ErrorCode::Invalid, "the duration {0} needs a unit, as in {0}s, {0}m or {0}h", rest);
  }
  Duration total = 0ms;
  do {
    const std::string_view number = take_number(rest);
    const std::string_view suffix = rest.substr(0, rest.find_first_of("0123456789"));
    rest.remove_prefix(suffix.size());
    const auto* unit = std::ranges::find(kUnits, trim(suffix), &Unit::suffix);
    const auto part = unit == kUnits.end() ? std::nullopt : parse_decimal(number, unit->length.count());
    if (!part) {
      return fail(ErrorCode::Invalid, "{} is not a duration; write it like 90s, 1h30m or 2d",
                  in_quotes(text));
    }
    if (Duration(part->value) > kLongest - total) {
      return fail(ErrorCode::Invalid, "{} is longer than 100 years", in_quotes(text));
    }
    total += Duration(part->value);
  } while (!rest.empty());
  return total;
}

std::string TextForm<Duration>::print(Duration value) {
  std::string text;
  for (const Unit& unit : kUnits) {
    if (value < unit.length) continue;
    text += fmt::format("{}{}", value / unit.length, unit.suffix);
    value %= unit.length;
  }
  return text.empty() ? "0s" : text;
}

Result<Timeout> TextForm<Timeout>::parse(std::string_view text) {
  if (lower(trim(text)) == "never") return Timeout{};
  return Timeout{WEIR_TRY(weir::parse<Duration>(text))};
}

std::string TextForm<Timeout>::print(Timeout value) {
  return value.length ? to_text(*value.length) : "never";
}

Result<Time> TextForm<Time>::parse(std::string_view text) {
  const bool is_precise = has_form(text, "0000-00-00T00:00:00.000Z");
  if (is_precise || has_form(text, "0000-00-00T00:00:00Z")) {
    const chrono::year_month_day date = leading_month(text) / number_at(text, 8, 2);
    const chrono::hours hours(number_at(text, 11, 2));
    const chrono::minutes minutes(number_at(text, 14, 2));
    const chrono::seconds seconds(number_at(text, 17, 2));
    if (date.ok() && hours < 24h && minutes < 1h && seconds < 1min)
      return chrono::sys_days(date) + hours + minutes + seconds +
             Duration(is_precise ? number_at(text, 20, 3) : 0);
  }
  return fail(ErrorCode::Invalid, "{} is not a time like {}", in_quotes(text), kExample);
}

std::string TextForm<Time>::print(Time value) {
  const auto midnight = chrono::floor<chrono::days>(value);
  const chrono::year_month_day date(midnight);
  const chrono::hh_mm_ss clock(value - midnight);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()),
                     clock.hours().count(), clock.minutes().count(), clock.seconds().count(),
                     clock.subseconds().count());
}

}  // namespace weir
