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
  LogFormat format = LogFormat::Text;
  std::function<void(Time, std::string_view)> copy;
};

Log& the_log() {
  static Log log;
  return log;
}

std::string json_of(Time at, std::string_view level, std::string_view text, LogFields fields) {
  std::string json = fmt::format(R"({{"time":"{}","level":"{}")", at, level);
  const auto add = [&](std::string_view name, std::string_view value) {
    json +=
        fmt::format(R"(,"{}":"{}")", name, replaced(replaced(printable(value), "\\", "\\\\"), "\"", "\\\""));
  };
  add("message", text);
  for (const auto& [name, value] : fields) {
    if (!value.empty()) add(name, value);
  }
  return json + "}\n";
}

}  // namespace

void set_log_format(LogFormat format) {
  const std::scoped_lock guard(the_log().mutex);
  the_log().format = format;
}

void log_line(std::string_view level, std::string_view text, LogFields fields) {
  const Time at = now();
  const std::string line = fmt::format("{} {}", level, printable(text));
  Log& log = the_log();
  const std::scoped_lock guard(log.mutex);
  const std::string written =
      log.format == LogFormat::Json ? json_of(at, level, text, fields) : fmt::format("{} {}\n", at, line);
  std::ignore = write_all(STDERR_FILENO, written, "standard error");
  if (log.copy) log.copy(at, line);
}

void copy_log_to(std::function<void(Time, std::string_view)> copy) {
  const std::scoped_lock guard(the_log().mutex);
  the_log().copy = std::move(copy);
}

}  // namespace weir::os
