#include "cli/gitignore.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <ranges>
#include <span>

#include "model/text.hpp"

namespace weir::cli {
namespace {

using Path = std::vector<std::string>;
constexpr std::string_view kAnyDepth = "**";

Path parts_of(std::string_view path) {
  Path parts;
  for (const std::string_view part : split(path, '/')) {
    if (!part.empty() && part != ".") parts.emplace_back(part);
  }
  return parts;
}

struct Rule {
  /// From the directory of its file.
  Path pattern;
  bool is_negated = false;
  bool is_for_directories = false;
};

std::optional<Rule> rule_of(std::string_view line) {
  if (line.ends_with('\r')) line.remove_suffix(1);
  while (line.ends_with(' ') && !line.ends_with("\\ ")) line.remove_suffix(1);
  if (line.starts_with('#')) return std::nullopt;
  Rule rule{.is_negated = line.starts_with('!'), .is_for_directories = line.ends_with('/')};
  if (rule.is_negated) line.remove_prefix(1);
  if (rule.is_for_directories) line.remove_suffix(1);
  if (line.empty()) return std::nullopt;
  if (!line.contains('/')) rule.pattern.emplace_back(kAnyDepth);
  for (const std::string_view part : split(line.substr(line.starts_with('/') ? 1 : 0), '/'))
    rule.pattern.emplace_back(part);
  // At the end it stands for what is inside a directory, and not for that itself.
  if (rule.pattern.back() == kAnyDepth) rule.pattern.emplace_back("*");
  return rule;
}

bool matches(std::span<const std::string> pattern, std::span<const std::string> path) {
  // For each length, whether the pattern so far matches that much of the path.
  std::vector<bool> reached(path.size() + 1);
  reached.front() = true;
  for (const std::string& part : pattern) {
    if (part == kAnyDepth) {
      std::fill(std::find(reached.begin(), reached.end(), true), reached.end(), true);
      continue;
    }
    for (std::size_t length = path.size(); length > 0; --length)
      reached[length] = reached[length - 1] && ::fnmatch(part.c_str(), path[length - 1].c_str(), 0) == 0;
    reached.front() = false;
  }
  return reached.back();
}

/// The rules in force on the way down a tree.
class Rules {
 public:
  Result<> read(const Path& directory, std::string_view name) {
    const std::string file = fmt::format("/{}/{}", join(directory, "/"), name);
    if (!os::exists(file)) return {};
    const std::string content = WEIR_TRY(os::read_file(file, mebibytes(16)));
    constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
    const std::string_view text =
        std::string_view(content).substr(content.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
    for (const std::string_view line : split(text, '\n')) {
      if (std::optional<Rule> rule = rule_of(line)) rules_.emplace_back(directory.size(), *std::move(rule));
    }
    return {};
  }

  /// Paths must come in the order of a walk. The last rule that matches decides.
  bool ignores(const Path& path, bool is_directory) {
    while (!rules_.empty() && rules_.back().first >= path.size()) rules_.pop_back();
    for (const auto& [depth, rule] : rules_ | std::views::reverse) {
      if ((is_directory || !rule.is_for_directories) && matches(rule.pattern, std::span(path).subspan(depth)))
        return !rule.is_negated;
    }
    return false;
  }

 private:
  /// Each with the depth of its directory.
  std::vector<std::pair<std::size_t, Rule>> rules_;
};

Result<Rules> rules_above(const Path& root) {
  Rules rules;
  Path directory = root;
  while (!os::exists(fmt::format("/{}/.git", join(directory, "/")))) {
    if (directory.empty()) return rules;
    directory.pop_back();
  }
  WEIR_TRY(rules.read(directory, ".git/info/exclude"));
  for (; directory.size() < root.size(); directory.push_back(root[directory.size()]))
    WEIR_TRY(rules.read(directory, ".gitignore"));
  return rules;
}

}  // namespace

Result<std::vector<os::Entry>> list_unignored(const std::string& root) {
  Rules rules = WEIR_TRY(rules_above(parts_of(root)));
  return os::list_tree(root, ".", [&](const os::Entry& entry) -> Result<bool> {
    const Path path = parts_of(fmt::format("{}/{}", root, entry.path));
    const bool is_directory = entry.kind == os::Entry::Kind::Directory;
    if (entry.path != "." && (path.back() == ".git" || rules.ignores(path, is_directory))) return false;
    if (is_directory) WEIR_TRY(rules.read(path, ".gitignore"));
    return true;
  });
}

}  // namespace weir::cli
