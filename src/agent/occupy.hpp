#pragma once

#include <span>

namespace weir::agent {

/// What `main` runs for `message::kOccupyCommand`, with the remaining arguments.
inline int occupy(std::span<char* const> /*arguments*/) {
  return 1;
}

}  // namespace weir::agent
