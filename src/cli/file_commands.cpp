#include "cli/commands.hpp"

namespace weir::cli {

Commands file_commands() {
  return {};
}

}  // namespace weir::cli
