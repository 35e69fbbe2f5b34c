#pragma once

// Paths as text. No file system is asked, so symbolic links are not seen.

#include <optional>
#include <string>
#include <string_view>

namespace weir {

inline constexpr std::size_t kLongestPath = 4096;

/// Without "." or needless slashes; "." if nothing else is left. Nothing if it is empty or has a "..".
std::optional<std::string> normal_path(std::string_view path);

/// Whether `path` is `directory` or lies in it.
bool is_under(std::string_view path, std::string_view directory);

}  // namespace weir
