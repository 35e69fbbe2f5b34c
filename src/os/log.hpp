#pragma once

#include <functional>
#include <initializer_list>
#include <string_view>
#include <utility>

#include "model/time.hpp"

namespace weir::os {

enum class LogFormat : std::uint8_t { Text, Json };
void set_log_format(LogFormat format);

/// What the text says, by name. Only JSON has these.
using LogFields = std::initializer_list<std::pair<std::string_view, std::string_view>>;

/// Writes the time, `level` and `text` to standard error as one line, which no text can break or forge. Safe
/// from any thread.
void log_line(std::string_view level, std::string_view text, LogFields fields = {});

/// From now on each line also goes to `copy`, which must neither block nor log. Null ends that.
void copy_log_to(std::function<void(Time, std::string_view)> copy);

template <class... Args>
void log_info(fmt::format_string<Args...> text, Args&&... args) {
  log_line("info", fmt::format(text, std::forward<Args>(args)...));
}

template <class... Args>
void log_warning(fmt::format_string<Args...> text, Args&&... args) {
  log_line("warning", fmt::format(text, std::forward<Args>(args)...));
}

}  // namespace weir::os
