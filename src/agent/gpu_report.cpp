#include "agent/gpu_report.hpp"

#include "model/text.hpp"

namespace weir::agent {

Failure complaint_of(std::string_view tool, const os::Captured& said) {
  const std::string_view text = trim(trim(said.errors).empty() ? said.output : said.errors);
  return fail(ErrorCode::Unavailable, "`{}` lists no GPU, with exit code {}: {}", tool, said.exit_code,
              printable(text.substr(0, std::min(text.find('\n'), 120UZ))));
}

std::vector<std::string_view> words_of(std::string_view line) {
  std::vector<std::string_view> found;
  for (const std::string_view cell : split(line, '\t')) {
    for (const std::string_view word : split(cell, ' ')) {
      if (!trim(word).empty()) found.push_back(trim(word));
    }
  }
  return found;
}

}  // namespace weir::agent
