#include "os/log.hpp"

#include <unistd.h>

#include <mutex>

#include "model/text.hpp"
#include "os/clock.hpp"
#include "os/file.hpp"

namespace weir::os {

void log_line(std::string_view level, std::string_view text) {
  const std::string line = fmt::format("{} {} {}\n", now(), level, printable(text));
  static std::mutex mutex;
  const std::scoped_lock guard(mutex);
  std::ignore = write_all(STDERR_FILENO, line, "standard error");
}

}  // namespace weir::os
