#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weir {

std::string_view trim(std::string_view text);
std::string lower(std::string_view text);
std::string upper(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
/// With each `mark`, which must not be empty, replaced by `value`.
std::string replaced(std::string_view text, std::string_view mark, std::string_view value);

template <class Range>
std::string join(const Range& parts, std::string_view separator) {
  std::string joined;
  std::string_view before;
  for (const auto& part : parts) {
    joined.append(before).append(part);
    before = separator;
  }
  return joined;
}

/// "a, b, c and 7 more", for messages about lists of any length.
std::string join_some(std::span<const std::string> parts);

/// "1 node", "2 nodes".
std::string counted(std::int64_t count, std::string_view noun);

/// `text` broken into indented lines that suit a terminal, each ending in a newline.
std::string wrapped(std::string_view text, std::size_t indent);

/// Whether `text` has only ASCII letters, digits and those of `marks`.
bool is_made_of(std::string_view text, std::string_view marks);

/// A whole decimal number and nothing else.
std::optional<std::int64_t> parse_integer(std::string_view text);

/// The length of the longest prefix that is valid UTF-8.
std::size_t valid_utf8_prefix(std::string_view text);
inline bool is_utf8(std::string_view text) {
  return valid_utf8_prefix(text) == text.size();
}

/// Users' text made harmless for a terminal: control characters and invalid bytes become visible escapes.
std::string printable(std::string_view text);

/// Users' text for an error message: printable, in quotes, and cut short if it is long.
std::string in_quotes(std::string_view text);

/// The candidate with the fewest edits from `word`, or nothing if there are no candidates.
std::optional<std::string_view> nearest(std::string_view word, std::span<const std::string_view> candidates);

/// ` (did you mean "x"?)` if `word` could be a slip for one of `candidates`, and otherwise nothing.
std::string suggestion(std::string_view word, std::span<const std::string_view> candidates);

}  // namespace weir
