#pragma once

#include "os/process.hpp"

namespace weir::os {

struct Invocation {
  std::vector<std::string> command;
  std::map<std::string, std::string> environment;
  /// For its standard input. It is put on no disk.
  std::string_view input;
};

/// As `run_command`, but with an environment and an input of the caller's choice.
Result<Captured> invoke(const Invocation& invocation, Duration timeout);

}  // namespace weir::os
