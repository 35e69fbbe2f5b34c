#pragma once

#include <termios.h>

#include <string_view>

#include "model/error.hpp"

namespace weir::cli {

/// Writes to standard output as it is, unbuffered.
Result<> print(std::string_view text);

/// Writes one line to standard output, with control characters made visible.
Result<> print_line(std::string_view text);

/// The same to standard error, after "weir: ".
void notify(std::string_view text);

/// A line from standard input. On a terminal it prompts, and does not echo.
Result<std::string> read_secret(std::string_view prompt);

/// While it lives, the terminal on standard input passes each key on as it is typed, and shows output as it
/// comes.
class RawMode {
 public:
  RawMode();
  RawMode(const RawMode&) = delete;
  RawMode& operator=(const RawMode&) = delete;
  ~RawMode();

 private:
  termios before_{};
};

}  // namespace weir::cli
