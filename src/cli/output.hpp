#pragma once

#include <functional>

#include "cli/command.hpp"
#include "manifest/value.hpp"

namespace weir::cli {

enum class Format : std::uint8_t { Table, Json, Yaml, Csv };
constexpr auto names(Format /*tag*/) {
  return words("table", "json", "yaml", "csv");
}

inline constexpr Parameter kOutputFlag{"-o,--output", "FORMAT", "table (the default), json, yaml or csv."};

Checked<Format> format_of(const Arguments& arguments);

struct Table {
  /// In lower case, with underscores. The terminal shows them in capitals. With none, there is no header.
  std::vector<std::string> columns;
  std::vector<std::vector<std::string>> rows;
};

/// Aligned, with users' text unable to move the cursor or colour the terminal.
std::string to_terminal(const Table& table);

/// RFC 4180, with users' text unable to become a spreadsheet's formula.
std::string to_csv(const Table& table);

/// Prints the server's `reply` as JSON or YAML, or else the table that `tabulate` makes of it.
Exit show(Format format, const manifest::Value& reply, const std::function<Result<Table>()>& tabulate);

/// Writes a file that the user asked for, in place, so that it may be a pipe or a device.
Result<> write_output_file(const std::string& path, std::string_view content);

}  // namespace weir::cli
