#include "cli/line_diff.hpp"

#include <algorithm>

#include "model/text.hpp"

namespace weir::cli {

std::string line_diff(std::string_view before, std::string_view after) {
  auto old_lines = split(before, '\n');
  auto new_lines = split(after, '\n');
  old_lines.pop_back();
  new_lines.pop_back();

  // common[o][n] is the length of the longest common subsequence of the lines from o and from n on.
  std::vector common(old_lines.size() + 1, std::vector<int>(new_lines.size() + 1));
  for (std::size_t o = old_lines.size(); o-- > 0;) {
    for (std::size_t n = new_lines.size(); n-- > 0;) {
      common[o][n] = old_lines[o] == new_lines[n] ? common[o + 1][n + 1] + 1
                                                  : std::max(common[o + 1][n], common[o][n + 1]);
    }
  }

  std::string diff;
  const auto add = [&](char mark, std::string_view line) { diff.append(1, mark).append(line).append("\n"); };
  for (std::size_t o = 0, n = 0; o < old_lines.size() || n < new_lines.size();) {
    const bool both = o < old_lines.size() && n < new_lines.size();
    if (both && old_lines[o] == new_lines[n]) {
      add(' ', old_lines[o++]);
      ++n;
    } else if (both ? common[o + 1][n] >= common[o][n + 1] : o < old_lines.size()) {
      add('-', old_lines[o++]);
    } else {
      add('+', new_lines[n++]);
    }
  }
  return diff;
}

}  // namespace weir::cli
