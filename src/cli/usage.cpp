#include "cli/usage.hpp"

#include "model/text.hpp"

namespace weir::cli {

bool is_flag(const Parameter& parameter) {
  return parameter.names.starts_with('-');
}

bool is_required(const Parameter& parameter) {
  return parameter.count == Count::Required || parameter.count == Count::AtLeastOne;
}

bool is_repeatable(const Parameter& parameter) {
  return parameter.count == Count::Any || parameter.count == Count::AtLeastOne;
}

std::string usage_line(const Command& command) {
  std::string line = fmt::format("weir {}", command.name);
  for (const Parameter& parameter : command.parameters) {
    if (is_flag(parameter) && !is_required(parameter)) continue;
    std::string word(split(parameter.names, ',').front());
    if (is_flag(parameter)) word += fmt::format(" {}", parameter.value);
    if (!is_flag(parameter) && is_repeatable(parameter)) word += "...";
    line += is_required(parameter) ? " " + word : " [" + word + "]";
  }
  const auto is_optional_flag = [](const Parameter& each) { return is_flag(each) && !is_required(each); };
  if (std::ranges::any_of(command.parameters, is_optional_flag)) line += " [FLAGS]";
  if (command.allows_command) return line + " [-- COMMAND...]";
  return command.takes_command ? line + " -- COMMAND..." : line;
}

}  // namespace weir::cli
