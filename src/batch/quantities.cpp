#include "batch/quantities.hpp"

#include "model/text.hpp"

namespace weir::batch {
namespace {

/// Small enough for any unit to multiply.
std::optional<std::int64_t> parse_small(std::string_view text) {
  constexpr std::int64_t kLargest = 8'000'000;
  const std::optional<std::int64_t> number = parse_integer(text);
  return number >= 0 && number <= kLargest ? number : std::nullopt;
}

/// Adds the names of "prefix[ranges]suffix".
bool expand(std::string_view prefix, std::string_view ranges, std::string_view suffix,
            std::vector<std::string>& names) {
  constexpr std::int64_t kMostNames = 100'000;
  for (const std::string_view range : split(ranges, ',')) {
    const std::vector<std::string_view> ends = split(range, '-');
    const auto first = parse_small(ends.front());
    const auto last = parse_small(ends.back());
    if (ends.size() > 2 || !first || last < first || std::ssize(names) + last.value() - *first > kMostNames)
      return false;
    for (std::int64_t number = *first; number <= last; ++number)
      names.push_back(fmt::format("{}{:0{}}{}", prefix, number, ends.front().size(), suffix));
  }
  return true;
}

}  // namespace

Result<Timeout> parse_time(std::string_view text) {
  if (const std::string word = lower(text); word == "unlimited" || word == "infinite" || word == "-1")
    return Timeout{};
  constexpr std::array<Duration, 4> kUnits{24h, 1h, 1min, 1s};
  const std::size_t hyphen = text.find('-');
  const bool has_days = hyphen != std::string_view::npos;
  std::vector<std::string_view> parts = split(text.substr(hyphen + 1), ':');
  std::size_t unit = parts.size() == 3 ? 1 : 2;
  if (has_days) {
    parts.insert(parts.begin(), text.substr(0, hyphen));
    unit = 0;
  }
  Duration total{};
  for (const std::string_view part : parts) {
    const auto number = parse_small(part);
    if (!number || unit == kUnits.size())
      return fail(ErrorCode::Invalid, "write a time as minutes, H:MM:SS or D-HH:MM:SS");
    total += *number * kUnits.at(unit++);
  }
  return total == 0ms ? Timeout{} : Timeout{total};
}

Result<Bytes> parse_size(std::string_view text) {
  std::string size = lower(text);
  if (size.size() > 2 && size.ends_with('b')) size.pop_back();
  std::size_t unit = size.empty() ? std::string_view::npos : std::string_view("kmgt").find(size.back());
  if (unit == std::string_view::npos) {
    unit = 1;
  } else {
    size.pop_back();
  }
  const auto number = parse_small(size);
  if (!number) return fail(ErrorCode::Invalid, "write a size as a whole number with K, M, G or T");
  return Bytes(*number << (10 * (unit + 1)));
}

Result<std::optional<Gpus>> parse_gres(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, ':');
  if (parts.front() != "gpu" && parts.front() != "gres/gpu") return std::nullopt;
  if (parts.size() == 1) return Gpus{.count = 1};
  if (parts.size() == 2 && !parse_integer(parts.back()))
    return Gpus{.model = std::string(parts.back()), .count = 1};
  return WEIR_TRY(parse_gpus(text.substr(parts.front().size() + 1)));
}

Result<std::vector<std::string>> expand_hosts(std::string_view list) {
  std::vector<std::string> names;
  for (std::string_view rest = list; !rest.empty();) {
    const std::size_t open = std::min(rest.find_first_of(",[\n "), rest.size());
    const bool has_ranges = rest.substr(open).starts_with('[');
    const std::size_t close = has_ranges ? rest.find(']') : open;
    const std::size_t end = std::min(rest.find_first_of(",\n ", close), rest.size());
    if (!has_ranges) {
      if (open > 0) names.emplace_back(rest.substr(0, open));
    } else if (close > end || !expand(rest.substr(0, open), rest.substr(open + 1, close - open - 1),
                                      rest.substr(close + 1, end - close - 1), names)) {
      return fail(ErrorCode::Invalid, "{} is not a list of nodes", in_quotes(list));
    }
    rest.remove_prefix(std::min(end + 1, rest.size()));
  }
  return names;
}

}  // namespace weir::batch
