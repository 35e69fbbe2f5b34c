#include "cli/commands.hpp"

namespace weir::cli {

Commands lease_commands() {
  return {};
}

}  // namespace weir::cli
