#include "cli/line_diff.hpp"

#include <algorithm>
#include <ranges>

#include "model/text.hpp"

namespace weir::cli {
namespace {

using Lines = std::span<const std::string_view>;

/// Matching lines up takes memory for each pair of them.
constexpr std::size_t kMostPairs = 16 << 20;

std::string marked(char mark, Lines lines) {
  std::string text;
  for (const std::string_view line : lines) text.append(1, mark).append(line).append("\n");
  return text;
}

std::string shortest_diff(Lines old_lines, Lines new_lines) {
  // common[o][n] is the length of the longest common subsequence of the lines from o and from n on.
  std::vector common(old_lines.size() + 1, std::vector<int>(new_lines.size() + 1));
  for (std::size_t o = old_lines.size(); o-- > 0;) {
    for (std::size_t n = new_lines.size(); n-- > 0;) {
      common[o][n] = old_lines[o] == new_lines[n] ? common[o + 1][n + 1] + 1
                                                  : std::max(common[o + 1][n], common[o][n + 1]);
    }
  }

  std::string diff;
  for (std::size_t o = 0, n = 0; o < old_lines.size() || n < new_lines.size();) {
    const bool both = o < old_lines.size() && n < new_lines.size();
    if (both && old_lines[o] == new_lines[n]) {
      diff += marked(' ', old_lines.subspan(o++, 1));
      ++n;
    } else if (both ? common[o + 1][n] >= common[o][n + 1] : o < old_lines.size()) {
      diff += marked('-', old_lines.subspan(o++, 1));
    } else {
      diff += marked('+', new_lines.subspan(n++, 1));
    }
  }
  return diff;
}

std::size_t common_length(const auto& left, const auto& right) {
  return std::ranges::mismatch(left, right).in1 - left.begin();
}

/// Not the shortest: all from the first difference to the last counts as replaced.
std::string coarse_diff(Lines old_lines, Lines new_lines) {
  const Lines start = old_lines.first(common_length(old_lines, new_lines));
  old_lines = old_lines.subspan(start.size());
  new_lines = new_lines.subspan(start.size());
  const Lines end =
      old_lines.last(common_length(std::views::reverse(old_lines), std::views::reverse(new_lines)));
  return marked(' ', start) + marked('-', old_lines.first(old_lines.size() - end.size())) +
         marked('+', new_lines.first(new_lines.size() - end.size())) + marked(' ', end);
}

}  // namespace

std::string line_diff(std::string_view before, std::string_view after) {
  auto old_lines = split(before, '\n');
  auto new_lines = split(after, '\n');
  old_lines.pop_back();
  new_lines.pop_back();
  return old_lines.size() * new_lines.size() <= kMostPairs ? shortest_diff(old_lines, new_lines)
                                                           : coarse_diff(old_lines, new_lines);
}

}  // namespace weir::cli
