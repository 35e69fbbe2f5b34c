#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "manifest/value.hpp"

namespace weir::manifest {

/// The text of a file as people save it, as UTF-8: any byte order mark is dropped, and UTF-16 is converted.
/// Anything else that is not UTF-8 is an error that names the line.
Result<std::string> to_utf8(std::string_view source, std::string_view bytes);

/// The resources in a YAML or JSON file. Empty documents are skipped, and a list of resources, bare or as
/// `{items: [...]}`, counts as its items.
Result<std::vector<Value>> read_resources(std::string_view source, std::string_view bytes);

}  // namespace weir::manifest
