#include "model/text.hpp"

#include <algorithm>
#include <charconv>
#include <numeric>
#include <utility>

#include <fmt/core.h>

namespace weir {
namespace {

unsigned char byte_at(std::string_view text, std::size_t index) {
  return static_cast<unsigned char>(text[index]);
}

/// The length of the well-formed UTF-8 sequence that starts `text`, or 0.
std::size_t sequence_length(std::string_view text) {
  const unsigned char lead = byte_at(text, 0);
  if (lead < 0x80) return 1;
  if (lead < 0xC2 || lead > 0xF4) return 0;
  const std::size_t length =
      2 + static_cast<std::size_t>(lead >= 0xE0) + static_cast<std::size_t>(lead >= 0xF0);
  if (text.size() < length) return 0;
  for (std::size_t index = 1; index < length; ++index) {
    if ((byte_at(text, index) & 0xC0) != 0x80) return 0;
  }
  const unsigned char second = byte_at(text, 1);
  const bool overlong = (lead == 0xE0 && second < 0xA0) || (lead == 0xF0 && second < 0x90);
  const bool out_of_range = (lead == 0xED && second > 0x9F) || (lead == 0xF4 && second > 0x8F);
  return overlong || out_of_range ? 0 : length;
}

/// Whether a well-formed sequence is one of the C0 or C1 controls, DEL, or one that reorders the text after
/// it.
bool is_control(std::string_view sequence) {
  const auto within = [&](std::string_view first, std::string_view last) {
    return first <= sequence && sequence <= last;
  };
  // NOLINTNEXTLINE(misc-misleading-bidirectional): they are escapes.
  if (within("\xE2\x80\xAA", "\xE2\x80\xAE") || within("\xE2\x81\xA6", "\xE2\x81\xA9")) return true;
  const unsigned char lead = byte_at(sequence, 0);
  return lead < 0x20 || lead == 0x7F || (lead == 0xC2 && byte_at(sequence, 1) < 0xA0);
}

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t column = 1; column <= to.size(); ++column) {
      const std::size_t replaced = diagonal + (letter == to[column - 1] ? 0 : 1);
      diagonal = row[column];
      row[column] = std::min({replaced, row[column] + 1, row[column - 1] + 1});
    }
  }
  return row.back();
}

constexpr std::size_t kLongestQuote = 80;

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const std::size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::string lower(std::string_view text) {
  std::string lowered(text);
  for (char& letter : lowered) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lowered;
}

std::string upper(std::string_view text) {
  std::string raised(text);
  for (char& letter : raised)
    letter = letter >= 'a' && letter <= 'z' ? static_cast<char>(letter - 'a' + 'A') : letter;
  return raised;
}

bool is_made_of(std::string_view text, std::string_view marks) {
  return std::ranges::all_of(text, [&](char letter) {
    return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
           (letter >= '0' && letter <= '9') || marks.contains(letter);
  });
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

std::string replaced(std::string_view text, std::string_view mark, std::string_view value) {
  std::string result;
  for (std::size_t at = text.find(mark); at != std::string_view::npos; at = text.find(mark)) {
    result.append(text.substr(0, at)).append(value);
    text.remove_prefix(at + mark.size());
  }
  return result.append(text);
}

std::string join_some(std::span<const std::string> parts) {
  constexpr std::size_t kShown = 8;
  if (parts.size() <= kShown) return join(parts, ", ");
  return fmt::format("{} and {} more", join(parts.first(kShown), ", "), parts.size() - kShown);
}

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string wrapped(std::string_view text, std::size_t indent) {
  constexpr std::size_t kWidth = 100;
  std::string lines;
  std::string line;
  for (const std::string_view word : split(text, ' ')) {
    if (!line.empty() && line.size() + word.size() >= kWidth) lines += std::exchange(line, {}) + '\n';
    line.append(line.empty() ? indent : 1, ' ').append(word);
  }
  return lines + line + '\n';
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

std::size_t valid_utf8_prefix(std::string_view text) {
  std::size_t valid = 0;
  while (valid < text.size()) {
    const std::size_t length = sequence_length(text.substr(valid));
    if (length == 0) break;
    valid += length;
  }
  return valid;
}

std::string printable(std::string_view text) {
  const auto is_plain = [](char letter) { return letter >= ' ' && letter <= '~'; };
  std::string shown(text.begin(), std::ranges::find_if_not(text, is_plain));
  text.remove_prefix(shown.size());
  while (!text.empty()) {
    const std::size_t length = sequence_length(text);
    if (length > 0 && !is_control(text.substr(0, length))) {
      shown += text.substr(0, length);
      text.remove_prefix(length);
      continue;
    }
    switch (text.front()) {
      case '\n': shown += "\\n"; break;
      case '\t': shown += "\\t"; break;
      default: shown += fmt::format("\\x{:02x}", byte_at(text, 0));
    }
    text.remove_prefix(1);
  }
  return shown;
}

std::string in_quotes(std::string_view text) {
  std::size_t shown = 0;
  while (shown < std::min(text.size(), kLongestQuote))
    shown += std::max<std::size_t>(sequence_length(text.substr(shown)), 1);
  return fmt::format("\"{}{}\"", printable(text.substr(0, shown)), shown < text.size() ? "..." : "");
}

std::optional<std::string_view> nearest(std::string_view word, std::span<const std::string_view> candidates) {
  if (candidates.empty()) return std::nullopt;
  const std::string wanted = lower(word.substr(0, kLongestQuote));
  return std::ranges::min(candidates, {}, [&](std::string_view candidate) {
    // "time" is nearer to "timeLimit" than to "env", though it takes more edits.
    const std::string offered = lower(candidate);
    const std::size_t distance = edit_distance(wanted, offered);
    const bool contained = wanted.size() > 2 && (offered.contains(wanted) || wanted.contains(offered));
    return std::pair(contained ? std::min<std::size_t>(distance, 2) : distance, distance);
  });
}

std::string suggestion(std::string_view word, std::span<const std::string_view> candidates) {
  const auto near = nearest(word, candidates);
  if (!near || word.size() > kLongestQuote) return "";
  const std::string wanted = lower(word);
  const std::string offered = lower(*near);
  const bool is_slip =
      offered.starts_with(wanted) || edit_distance(wanted, offered) <= (wanted.size() + 1) / 3;
  return is_slip ? fmt::format(" (did you mean {}?)", in_quotes(*near)) : "";
}

}  // namespace weir
