#include "cli/output.hpp"

#include <fcntl.h>

#include "cli/terminal.hpp"
#include "manifest/json.hpp"
#include "manifest/yaml.hpp"
#include "model/text.hpp"
#include "os/file.hpp"

namespace weir::cli {
namespace {

using Row = std::vector<std::string>;

std::size_t width_of(std::string_view utf8) {
  return std::ranges::count_if(utf8, [](char byte) { return (byte & 0xC0) != 0x80; });
}

std::string heading(std::string column) {
  for (char& letter : column) letter = letter == '_' ? '-' : static_cast<char>(std::toupper(letter));
  return column;
}

/// A spreadsheet that parts cells by semicolons sees no quotes around ours, so to it a cell also starts after
/// each semicolon and line break.
std::string without_formulas(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const std::string_view piece = text.substr(0, std::min(text.find_first_of(";\n"), text.size() - 1) + 1);
    const std::size_t first = piece.find_first_not_of(" \"");
    if (first != std::string_view::npos && std::string_view("=+-@").contains(piece[first])) safe += '\'';
    safe += piece;
    text.remove_prefix(piece.size());
  }
  return safe;
}

std::string csv_cell(std::string_view text) {
  // Line breaks have a place in CSV. Other control characters could only be meant for a terminal.
  std::vector<std::string> lines;
  for (const std::string_view line : split(text, '\n')) lines.push_back(printable(line));
  std::string cell = without_formulas(join(lines, "\n"));
  if (cell.find_first_of(",;\"\n") == std::string::npos) return cell;
  return '"' + join(split(cell, '"'), "\"\"") + '"';
}

std::string csv_line(Row row) {
  std::ranges::transform(row, row.begin(), csv_cell);
  return join(row, ",") + '\n';
}

}  // namespace

Checked<Format> format_of(const Arguments& arguments) {
  return WEIR_TRY(arguments.get<Format>("--output")).value_or(Format::Table);
}

std::string to_terminal(const Table& table) {
  std::vector<Row> rows;
  if (!table.columns.empty())
    std::ranges::transform(table.columns, std::back_inserter(rows.emplace_back()), heading);
  for (const Row& row : table.rows) {
    Row& shown = rows.emplace_back();
    shown.reserve(row.size());
    for (const std::string& cell : row) shown.push_back(cell.empty() ? "-" : printable(cell));
  }
  std::vector<std::size_t> widths(rows.empty() ? 0 : rows.front().size());
  for (const Row& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column)
      widths.at(column) = std::max(widths.at(column), width_of(row[column]));
  }
  std::string text;
  for (const Row& row : rows) {
    for (std::size_t column = 0; column + 1 < row.size(); ++column)
      text.append(row[column]).append(widths[column] - width_of(row[column]) + 2, ' ');
    text.append(row.back()).append("\n");
  }
  return text;
}

std::string to_csv(const Table& table) {
  std::string text = csv_line(table.columns);
  for (const Row& row : table.rows) text += csv_line(row);
  return text;
}

Exit show(Format format, const manifest::Value& reply, const std::function<Result<Table>()>& tabulate) {
  switch (format) {
    case Format::Json: WEIR_TRY(print(manifest::pretty_json(reply))); break;
    case Format::Yaml: WEIR_TRY(print(manifest::to_yaml(reply))); break;
    case Format::Table: WEIR_TRY(print(to_terminal(WEIR_TRY(tabulate())))); break;
    case Format::Csv: WEIR_TRY(print(to_csv(WEIR_TRY(tabulate())))); break;
  }
  return kDone;
}

Result<> write_output_file(const std::string& path, std::string_view content) {
  constexpr os::Mode kAsUmaskAllows = 0666;
  const os::Fd file = WEIR_TRY(os::open_file(path, O_WRONLY | O_CREAT | O_TRUNC, kAsUmaskAllows));
  return os::write_all(file.get(), content, path);
}

}  // namespace weir::cli
