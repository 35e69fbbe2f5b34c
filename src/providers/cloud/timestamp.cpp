#include "providers/cloud/timestamp.hpp"

#include "model/decimal.hpp"
#include "model/text.hpp"

namespace weir::providers {
namespace {

constexpr std::size_t kDateLength = std::string_view("2026-11-05").size();
constexpr std::size_t kLengthToMinutes = std::string_view("2026-11-05T09:30").size();
constexpr std::size_t kLengthToSeconds = std::string_view("2026-11-05T09:30:00").size();

/// How far a zone such as "-08:00" is ahead of UTC.
std::optional<Duration> parse_zone(std::string_view text) {
  if (text == "Z" || text == "GMT" || text == "UTC") return 0ms;
  if (text.size() != 6 || (text[0] != '+' && text[0] != '-')) return std::nullopt;
  const auto hours = parse_integer(text.substr(1, 2));
  const auto minutes = parse_integer(text.substr(4, 2));
  if (!hours || !minutes) return std::nullopt;
  return (text[0] == '-' ? -1 : 1) * (*hours * 1h + *minutes * 1min);
}

}  // namespace

std::optional<Time> parse_timestamp(std::string_view text) {
  if (text.size() <= kLengthToMinutes) return std::nullopt;
  const bool has_seconds = text[kLengthToMinutes] == ':';
  std::string local(text.substr(0, has_seconds ? kLengthToSeconds : kLengthToMinutes));
  text.remove_prefix(local.size());
  take_number(text);
  local[kDateLength] = 'T';
  const Result<Time> time = parse<Time>(local + (has_seconds ? ".000Z" : ":00.000Z"));
  const std::optional<Duration> ahead = parse_zone(trim(text));
  return time && ahead ? std::optional(*time - *ahead) : std::nullopt;
}

std::string timestamp(Time time) {
  return to_text(time).substr(0, kLengthToSeconds) + 'Z';
}

}  // namespace weir::providers
