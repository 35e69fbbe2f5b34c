#include "model/array_range.hpp"

#include "model/text.hpp"

namespace weir {
namespace {

std::optional<int> number(std::string_view text) {
  const auto value = parse_integer(trim(text));
  if (!value || *value < 0 || *value > kLargestIndex) return std::nullopt;
  return static_cast<int>(*value);
}

/// Cuts `text` at `separator` and reads what follows it, or gives `fallback` if there is no separator.
std::optional<int> take_suffix(std::string_view& text, char separator, std::optional<int> fallback) {
  const std::size_t at = text.find(separator);
  if (at == std::string_view::npos) return fallback;
  return number(std::exchange(text, text.substr(0, at)).substr(at + 1));
}

}  // namespace

std::vector<int> ArrayRange::indexes() const {
  std::vector<int> indexes;
  for (const Run& run : runs_) {
    for (int index = run.first; index <= run.last; index += run.step) indexes.push_back(index);
  }
  std::ranges::sort(indexes);
  indexes.erase(std::ranges::unique(indexes).begin(), indexes.end());
  return indexes;
}

Result<ArrayRange> TextForm<ArrayRange>::parse(std::string_view text) {
  const auto malformed = [&] {
    return fail(ErrorCode::Invalid, "{} is not a range; write it like 0-199, 0-199%16, 1,5,9 or 0-100:10",
                in_quotes(text));
  };
  ArrayRange range;
  std::string_view runs = text;
  range.limit_ = take_suffix(runs, '%', std::nullopt);
  if (text.contains('%') && range.limit_.value_or(0) == 0) return malformed();

  std::size_t size = 0;
  for (std::string_view run : split(runs, ',')) {
    const auto step = take_suffix(run, ':', 1);
    const auto last = take_suffix(run, '-', number(run));
    const auto first = number(run);
    if (!first || !last || !step || *last < *first || *step == 0) return malformed();
    range.runs_.push_back({.first = *first, .last = *last, .step = *step});
    size += (*last - *first) / *step + 1;
  }
  if (size > kLargestArray) {
    return fail(ErrorCode::Invalid, "this array has {} elements, and the limit is {}; split it", size,
                kLargestArray);
  }
  return range;
}

std::string TextForm<ArrayRange>::print(const ArrayRange& range) {
  std::vector<std::string> runs;
  for (const auto& run : range.runs_) {
    std::string& text = runs.emplace_back(std::to_string(run.first));
    if (run.last != run.first) text += fmt::format("-{}", run.last);
    if (run.step != 1) text += fmt::format(":{}", run.step);
  }
  return join(runs, ",") + (range.limit_ ? fmt::format("%{}", *range.limit_) : "");
}

}  // namespace weir
