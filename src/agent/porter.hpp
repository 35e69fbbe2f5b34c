#pragma once

#include <span>
#include <string_view>

namespace weir::agent {

/// The agent runs its own program with this first argument, as a job's account, to read or write the job's
/// files. `main` must then return `carry_files` of the remaining arguments.
inline constexpr std::string_view kPorterCommand = "carry-files";
inline int carry_files(std::span<char* const> /*arguments*/) {
  return 1;
}

}  // namespace weir::agent
