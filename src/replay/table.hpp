#pragma once

// Delimited text as people and their spreadsheets export it.

#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/error.hpp"

namespace weir::replay {

/// Names for columns. Only their letters and digits count, in any case.
using Names = std::initializer_list<std::string_view>;

struct Column {
  std::size_t index;
};

class Table;

/// A view of one row, which lasts while its table stays where it is.
class Row {
 public:
  /// Without its quotes and the spaces around it. Empty where the row stops short.
  std::string_view operator[](Column column) const;
  /// Empty if there is no such column.
  std::string_view operator[](std::optional<Column> column) const { return column ? (*this)[*column] : ""; }

  /// A number that is not negative, times `scale`, rounded down. "12.5" and "1.25E+01" will do, and so will
  /// "12,5". "1,250" will not: it could mean either of two numbers.
  Result<std::int64_t> decimal(Column column, std::int64_t scale) const;
  /// A whole number from 0 to `most`, in any of the forms above.
  Result<std::int64_t> whole(Column column, std::int64_t most) const;

  /// The line of the file that it starts on, from 1.
  std::size_t line() const;
  /// `jobs.csv, row 7: CAUSE`.
  Failure refuse(std::string_view cause) const;
  /// `jobs.csv, row 7: duration "soon" CAUSE`, or `duration is empty`.
  Failure refuse(Column column, std::string_view cause) const;

 private:
  friend Table;
  Row(const Table& table, std::size_t index) : table_(&table), index_(index) {}

  const Table* table_;
  std::size_t index_;
};

/// A header and the rows under it.
///
/// The text may be UTF-8 or UTF-16, with any line ends. Cells are parted by commas, semicolons, tabs or
/// pipes, whichever the header has or a first line `sep=;` names, and may be quoted. Blank rows, `#` comments
/// and repeats of the header are left out. A row may be shorter than the header, but not longer.
class Table {
 public:
  /// `expected` are some names that the header may have. With them it is found under a title too.
  static Result<Table> read(const std::string& path, Names expected = {});
  /// `name` is for errors.
  static Result<Table> parse(std::string name, std::string bytes, Names expected = {});

  const std::string& name() const { return name_; }
  std::span<const std::string> header() const { return header_; }

  /// The column for the first of `aliases` that the header has.
  std::optional<Column> find(Names aliases) const;
  /// The same, but it must be there, and only once.
  Result<Column> require(Names aliases) const;

  /// How many rows there are under the header.
  std::size_t size() const { return rows_.size(); }
  Row operator[](std::size_t index) const { return {*this, index}; }

 private:
  friend Row;

  struct Extent {
    std::size_t line;
    std::size_t first_cell;
    std::size_t cells;
  };

  Table() = default;
  void add_row(std::size_t line, std::span<const std::string> cells);

  std::string name_;
  char separator_ = ',';
  std::vector<std::string> header_;
  std::vector<Extent> rows_;
  /// Every cell, end to end. Cell `i` runs from `bounds_[i]` to `bounds_[i + 1]`.
  std::string text_;
  std::vector<std::uint32_t> bounds_{0};
};

}  // namespace weir::replay
