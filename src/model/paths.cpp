#include "model/paths.hpp"

#include <algorithm>

#include "model/text.hpp"

namespace weir {

std::optional<std::string> normal_path(std::string_view path) {
  std::vector<std::string_view> parts = split(path, '/');
  if (path.empty() || std::ranges::count(parts, "..") > 0) return std::nullopt;
  std::erase_if(parts, [](std::string_view part) { return part.empty() || part == "."; });
  if (path.starts_with('/')) return '/' + join(parts, "/");
  return parts.empty() ? "." : join(parts, "/");
}

bool is_under(std::string_view path, std::string_view directory) {
  const auto inner = normal_path(path);
  const auto outer = normal_path(directory);
  if (!inner || !outer) return false;
  return inner == outer || inner->starts_with(outer == "/" ? *outer : *outer + '/');
}

}  // namespace weir
