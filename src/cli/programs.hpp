#pragma once

#include <string>

#include "model/error.hpp"

namespace weir::cli {

/// The path of the program with this name in the folder of the running one. It need not exist.
Result<std::string> sibling_program(std::string_view name);

}  // namespace weir::cli
