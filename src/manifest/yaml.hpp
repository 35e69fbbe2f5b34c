#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "manifest/value.hpp"

namespace weir::manifest {

/// The most bytes that aliases may add to one file, so that a small file cannot fill the memory.
inline constexpr std::size_t kLargestAliasExpansion = 16 << 20;

/// Reads every document of a UTF-8 YAML stream, with aliases and `<<` merges resolved. Errors name `source`,
/// the line and the column. A repeated key is an error.
Result<std::vector<Value>> read_yaml(std::string_view source, std::string_view text);

/// Block style. Text that another YAML reader could take for a number, a boolean or null is quoted.
std::string to_yaml(const Value& value);

}  // namespace weir::manifest
