#include "os/log.hpp"

#include <unistd.h>

#include <mutex>

#include "model/text.hpp"
#include "os/clock.hpp"
#include "os/file.hpp"

namespace weir::os {
namespace {

struct Log {
  std::mutex mutex;
  std::function<void(Time, std::string_view)> copy;
};

Log& the_log() {
  static Log log;
  return log;
}

}  // namespace

void log_line(std::string_view level, std::string_view text) {
  const Time at = now();
  const std::string line = fmt::format("{} {}", level, printable(text));
  Log& log = the_log();
  const std::scoped_lock guard(log.mutex);
  std::ignore = write_all(STDERR_FILENO, fmt::format("{} {}\n", at, line), "standard error");
  if (log.copy) log.copy(at, line);
}

void copy_log_to(std::function<void(Time, std::string_view)> copy) {
  const std::scoped_lock guard(the_log().mutex);
  the_log().copy = std::move(copy);
}

}  // namespace weir::os
