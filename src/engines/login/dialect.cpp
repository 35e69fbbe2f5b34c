#include "engines/login/dialect.hpp"

#include "model/text.hpp"

namespace weir::engines::login {

std::string command_line(std::span<const std::string> words) {
  std::vector<std::string> quoted;
  for (const std::string& word : words) quoted.push_back(shell_quoted(word));
  return join(quoted, " ");
}

}  // namespace weir::engines::login
