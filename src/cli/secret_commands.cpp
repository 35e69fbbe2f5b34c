#include "cli/commands.hpp"

namespace weir::cli {

Commands secret_commands() {
  return {};
}

}  // namespace weir::cli
