#pragma once

#include <string>

namespace weir::cli {

/// The page weir(1), in roff, with every command.
std::string manual();

}  // namespace weir::cli
