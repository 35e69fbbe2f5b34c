#pragma once

// Completion in shells. Their scripts know no command: they ask the program at each press of Tab, and so
// stay right when it is upgraded.

#include <span>

#include "cli/command.hpp"

namespace weir::cli {

/// What the scripts call, with the words after `weir` up to the cursor. The last may be empty.
inline constexpr std::string_view kCompleteCommand = "__complete";

/// The first line says what may stand at the cursor: `words`, `files`, `directories` or `programs`. After
/// `words` comes a line for each that starts with the last of `words`: the word, a tab, and its help.
std::string complete(std::span<const std::string> words);

Checked<std::string_view> completion_script(std::string_view shell);

}  // namespace weir::cli
