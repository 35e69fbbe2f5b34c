#pragma once

// What help, the manual and completion all read from a command's declaration.

#include "cli/command.hpp"

namespace weir::cli {

bool is_flag(const Parameter& parameter);
bool is_required(const Parameter& parameter);
bool is_repeatable(const Parameter& parameter);

/// "weir logs ID [FLAGS]".
std::string usage_line(const Command& command);

}  // namespace weir::cli
