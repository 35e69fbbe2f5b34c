#pragma once

#include "cli/command.hpp"
#include "os/log.hpp"

namespace weir::cli {

inline constexpr Parameter kLogFormatFlag{"--log-format", "FORMAT",
                                          "text (the default), or json for one object a line."};

inline Checked<> set_log_format(const Arguments& arguments) {
  const std::string format = arguments.has("--log-format") ? arguments.text("--log-format") : "text";
  if (format != "text" && format != "json") return wrong_usage("--log-format: write text or json");
  os::set_log_format(format == "json" ? os::LogFormat::Json : os::LogFormat::Text);
  return {};
}

}  // namespace weir::cli
