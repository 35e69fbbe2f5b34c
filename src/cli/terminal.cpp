#include "cli/terminal.hpp"

#include <unistd.h>

#include <tuple>

#include "model/text.hpp"
#include "os/file.hpp"

namespace weir::cli {

Result<> print(std::string_view text) {
  return os::write_all(STDOUT_FILENO, text, "standard output");
}

Result<> print_line(std::string_view text) {
  return print(printable(text) + '\n');
}

void notify(std::string_view text) {
  std::ignore = os::write_all(STDERR_FILENO, fmt::format("weir: {}\n", printable(text)), "standard error");
}

Result<std::string> read_secret(std::string_view prompt) {
  if (::isatty(STDIN_FILENO) == 0) return os::read_all(STDIN_FILENO, "standard input", mebibytes(1));
  const char* secret = ::getpass(std::string(prompt).c_str());  // NOLINT(concurrency-mt-unsafe)
  if (secret == nullptr) return os::fail_errno("read", "the terminal");
  return secret;
}

RawMode::RawMode() {
  ::tcgetattr(STDIN_FILENO, &before_);
  termios raw = before_;
  ::cfmakeraw(&raw);
  ::tcsetattr(STDIN_FILENO, TCSADRAIN, &raw);
}

RawMode::~RawMode() {
  ::tcsetattr(STDIN_FILENO, TCSADRAIN, &before_);
}

}  // namespace weir::cli
