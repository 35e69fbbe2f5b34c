#include "cli/commands.hpp"

namespace weir::cli {

Commands session_commands() {
  return {};
}

}  // namespace weir::cli
