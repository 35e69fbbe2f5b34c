#include "replay/table.hpp"

#include <algorithm>
#include <cctype>

#include "model/text.hpp"
#include "os/file.hpp"
#include "replay/encoding.hpp"

namespace weir::replay {
namespace {

constexpr std::string_view kSeparators = ",;\t|";
constexpr int kMostTitleRows = 20;
/// Offsets have 32 bits, and UTF-16 can grow by half on its way to UTF-8.
constexpr Bytes kLargestFile = gibibytes(2);

using Cells = std::span<const std::string>;

/// What counts in a column's name.
std::string key_of(std::string_view name) {
  std::string key = lower(name);
  std::erase_if(key, [](unsigned char letter) { return std::isalnum(letter) == 0; });
  return key;
}

auto is_called(std::string_view name) {
  return [key = key_of(name)](std::string_view cell) { return key_of(cell) == key; };
}

/// Cuts text into rows of cells.
class Scanner {
 public:
  Scanner(std::string_view text, char separator) : rest_(text), separator_(separator) {}

  char separator() const { return separator_; }
  /// Where the latest row starts.
  std::size_t line() const { return row_line_; }

  /// The next row that holds anything, without its last empty cells. Empty at the end of the text. It lasts
  /// until the next call.
  Result<Cells> next() {
    while (!rest_.empty()) {
      row_line_ = line_;
      const Cells row = WEIR_TRY(take_row());
      const bool is_comment = row.size() == 1 && row.front().starts_with('#');
      if (!row.empty() && !is_comment) return row;
    }
    return Cells();
  }

 private:
  Result<Cells> take_row() {
    std::size_t taken = 0;
    std::size_t filled = 0;
    do {
      if (taken == cells_.size()) cells_.emplace_back();
      std::string& cell = cells_[taken++];
      WEIR_TRY(take_cell(cell));
      if (!cell.empty()) filled = taken;
    } while (skip(separator_));
    skip_line_end();
    return Cells(cells_).first(filled);
  }

  Result<> take_cell(std::string& cell) {
    cell.clear();
    while (skip(' ')) continue;
    if (skip('"')) WEIR_TRY(take_quoted(cell));
    const auto ends_cell = [&](char letter) {
      return letter == separator_ || letter == '\n' || letter == '\r';
    };
    const std::string_view plain(rest_.begin(), std::ranges::find_if(rest_, ends_cell));
    rest_.remove_prefix(plain.size());
    cell += plain;
    strip(cell);
    return {};
  }

  Result<> take_quoted(std::string& cell) {
    while (!rest_.empty()) {
      if (skip_line_end()) {
        cell += '\n';
      } else if (skip('"') && !rest_.starts_with('"')) {
        return {};
      } else {
        cell += rest_.front();
        rest_.remove_prefix(1);
      }
    }
    return fail(ErrorCode::Invalid, "a quote is opened and never closed");
  }

  static void strip(std::string& cell) {
    if (cell.empty() || (cell.front() > ' ' && cell.back() > ' ' && cell.back() != '\xA0')) return;
    constexpr std::string_view kNoBreakSpace = "\xC2\xA0";
    std::string_view kept = trim(cell);
    while (kept.starts_with(kNoBreakSpace)) kept = trim(kept.substr(kNoBreakSpace.size()));
    while (kept.ends_with(kNoBreakSpace)) kept = trim(kept.substr(0, kept.size() - kNoBreakSpace.size()));
    cell = std::string(kept);
  }

  bool skip(char letter) {
    const bool found = rest_.starts_with(letter);
    if (found) rest_.remove_prefix(1);
    return found;
  }

  bool skip_line_end() {
    const bool had_return = skip('\r');
    const bool found = skip('\n') || had_return;
    if (found) ++line_;
    return found;
  }

  std::string_view rest_;
  char separator_;
  std::size_t line_ = 1;
  std::size_t row_line_ = 1;
  /// Kept from row to row, so that a row allocates nothing.
  std::vector<std::string> cells_;
};

/// A scanner whose next row is the header: of the first few rows, however they are parted, the one with the
/// most `expected` names, or else the very first, parted into the most cells.
Scanner at_header(std::string_view text, Names expected) {
  std::string_view separators = kSeparators;
  if (text.size() > 4 && lower(text.substr(0, 4)) == "sep=") {
    separators = text.substr(4, 1);
    // Its line end stays, so that lines keep their numbers.
    text.remove_prefix(5);
  }
  Scanner best(text, separators.front());
  std::pair<std::ptrdiff_t, std::size_t> best_score;
  for (const char separator : separators) {
    Scanner scanner(text, separator);
    for (int above = 0; above <= kMostTitleRows; ++above) {
      const Scanner before = scanner;
      const Cells row = scanner.next().value_or(Cells());
      const auto is_there = [&](std::string_view name) { return std::ranges::any_of(row, is_called(name)); };
      const std::pair score(std::ranges::count_if(expected, is_there), above == 0 ? row.size() : 0);
      if (score <= best_score) continue;
      best = before;
      best_score = score;
    }
  }
  return best;
}

Failure refuse_row(std::string_view file, std::size_t line, std::string_view cause) {
  return fail(ErrorCode::Invalid, "{}, row {}: {}", file, line, cause);
}

/// Whether `mark` could be there to group thousands, as in "1,250".
bool may_group_thousands(std::string_view number, char mark) {
  const std::size_t at = number.find(mark);
  return at >= 1 && at <= 3 && number.size() == at + 4 && !number.starts_with('0');
}

/// "1.25e3" as "1250". Anything else is left as it is.
std::string without_exponent(std::string number) {
  const std::size_t mark = number.find_first_of("eE");
  if (mark == std::string::npos || mark == 0) return number;
  const auto exponent = parse_integer(number.substr(mark + (number[mark + 1] == '+' ? 2 : 1)));
  if (!exponent || *exponent < -30 || *exponent > 30) return number;
  number.resize(mark);
  const std::size_t point = std::min(number.find('.'), number.size());
  number.erase(point, 1);
  const std::int64_t moved = static_cast<std::int64_t>(point) + *exponent;
  if (moved <= 0) return "0." + std::string(-moved, '0') + number;
  if (moved < std::ssize(number)) return number.insert(moved, ".");
  return number.append(moved - number.size(), '0');
}

Result<ScaledDecimal> read_number(std::string_view cell, std::int64_t scale, char separator) {
  // Where semicolons part the cells, a point may be what groups thousands.
  if (may_group_thousands(cell, ',') || (separator == ';' && may_group_thousands(cell, '.'))) {
    return fail(ErrorCode::Invalid, "could be thousands or decimals; export numbers without grouping");
  }
  if (const auto plain = parse_decimal(cell, scale)) return *plain;
  std::string number(cell.substr(cell.starts_with('+') ? 1 : 0));
  std::ranges::replace(number, ',', '.');
  if (const auto value = parse_decimal(without_exponent(number), scale)) return *value;
  return fail(ErrorCode::Invalid, "is not a plain number of 0 or more");
}

}  // namespace

std::string_view Row::operator[](Column column) const {
  const Table::Extent& row = table_->rows_[index_];
  if (column.index >= row.cells) return {};
  const auto bounds = std::span(table_->bounds_).subspan(row.first_cell + column.index);
  return std::string_view(table_->text_).substr(bounds[0], bounds[1] - bounds[0]);
}

Result<std::int64_t> Row::decimal(Column column, std::int64_t scale) const {
  const auto number = read_number((*this)[column], scale, table_->separator_);
  if (!number) return refuse(column, number.error().message);
  return number->value;
}

Result<std::int64_t> Row::whole(Column column, std::int64_t most) const {
  const auto number = read_number((*this)[column], 1, table_->separator_);
  if (!number) return refuse(column, number.error().message);
  if (!number->exact) return refuse(column, "is not a whole number");
  if (number->value > most) return refuse(column, fmt::format("is more than {}", most));
  return number->value;
}

std::size_t Row::line() const {
  return table_->rows_[index_].line;
}

Failure Row::refuse(std::string_view cause) const {
  return refuse_row(table_->name_, line(), cause);
}

Failure Row::refuse(Column column, std::string_view cause) const {
  const std::string name = printable(table_->header_[column.index]);
  const std::string_view cell = (*this)[column];
  return refuse(cell.empty() ? name + " is empty" : fmt::format("{} {} {}", name, in_quotes(cell), cause));
}

Result<Table> Table::read(const std::string& path, Names expected) {
  return parse(path, WEIR_TRY(os::read_file(path, kLargestFile)), expected);
}

Result<Table> Table::parse(std::string name, std::string bytes, Names expected) {
  const auto text = decode_text(std::move(bytes));
  if (!text) return within(name, text.error());
  Scanner scanner = at_header(*text, expected);
  Table table;
  table.name_ = std::move(name);
  table.separator_ = scanner.separator();
  table.text_.reserve(text->size());
  while (true) {
    const auto row = scanner.next();
    if (!row) return refuse_row(table.name_, scanner.line(), row.error().message);
    if (row->empty()) break;
    if (table.header_.empty()) {
      table.header_.assign(row->begin(), row->end());
    } else if (row->size() > table.header_.size()) {
      return refuse_row(table.name_, scanner.line(),
                        fmt::format("it has {} cells, but the header has {}; quote any cell with {} in it",
                                    row->size(), table.header_.size(), in_quotes({&table.separator_, 1})));
    } else if (!std::ranges::equal(*row, table.header_)) {
      table.add_row(scanner.line(), *row);
    }
  }
  if (table.header_.empty()) return fail(ErrorCode::Invalid, "{}: the file is empty", table.name_);
  return table;
}

void Table::add_row(std::size_t line, Cells cells) {
  rows_.push_back({.line = line, .first_cell = bounds_.size() - 1, .cells = cells.size()});
  for (const std::string& cell : cells) {
    text_ += cell;
    bounds_.push_back(static_cast<std::uint32_t>(text_.size()));
  }
}

std::optional<Column> Table::find(Names aliases) const {
  for (const std::string_view alias : aliases) {
    const auto found = std::ranges::find_if(header_, is_called(alias));
    if (found != header_.end()) return Column{static_cast<std::size_t>(found - header_.begin())};
  }
  return std::nullopt;
}

Result<Column> Table::require(Names aliases) const {
  const auto column = find(aliases);
  if (!column) {
    return fail(ErrorCode::Invalid, "{}: no column is called {}; the header has {}", name_,
                join(aliases, " or "), printable(join_some(header_)));
  }
  const std::string& found = header_[column->index];
  if (std::ranges::count_if(header_, is_called(found)) > 1) {
    return fail(ErrorCode::Invalid, "{}: more than one column is called {}", name_, in_quotes(found));
  }
  return *column;
}

}  // namespace weir::replay
