#include "cli/programs.hpp"

#include "os/host.hpp"

namespace weir::cli {

Result<std::string> sibling_program(std::string_view name) {
  const std::string own = WEIR_TRY(os::executable_path());
  return own.substr(0, own.rfind('/') + 1).append(name);
}

}  // namespace weir::cli
