#pragma once

#include <map>
#include <optional>
#include <string>

namespace weir::os {

/// A variable that is set to nothing counts as unset.
std::optional<std::string> environment_variable(const char* name);

std::map<std::string, std::string> environment();

}  // namespace weir::os
