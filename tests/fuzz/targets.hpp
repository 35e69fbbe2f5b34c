#pragma once

// Each target gives any bytes to some of Weir's parsers, and ends the program if a promise of theirs fails.

#include <string>
#include <string_view>
#include <vector>

namespace weir::fuzz {

struct Target {
  /// Also the name of its folder under seeds/.
  std::string_view name;
  /// Says whether the input made sense, by which seeds are known to get past a parser's first check.
  bool (*run)(std::string_view input);
};

using Targets = std::vector<Target>;

Targets all_targets();

Targets text_targets();
Targets document_targets();
Targets resource_targets();
Targets dialect_targets();
Targets web_targets();
Targets protocol_targets();
Targets credential_targets();
Targets file_targets();
Targets batch_targets();
Targets gpu_tool_targets();
Targets engine_targets();
Targets cloud_targets();
Targets trace_targets();

/// For a parser of several texts. Form feeds part them, and there are at least `count`.
std::vector<std::string_view> parts_of(std::string_view input, std::size_t count = 1);

/// For a parser that reads files. It goes when the program ends.
const std::string& scratch_directory();
/// Gives its path.
std::string write_scratch(std::string_view name, std::string_view content);

}  // namespace weir::fuzz
