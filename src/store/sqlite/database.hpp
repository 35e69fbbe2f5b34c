#pragma once

#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <variant>

#include "model/error.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace weir::store::sqlite {

/// A value for a placeholder. Values never become part of the SQL text.
using Parameter = std::variant<std::nullptr_t, std::int64_t, std::string_view>;
using Parameters = std::initializer_list<Parameter>;

/// The current row of a query. Its text is valid until the next row.
class Row {
 public:
  explicit Row(sqlite3_stmt* statement) : statement_(statement) {}

  std::int64_t integer(int column) const;
  std::string_view text(int column) const;

 private:
  sqlite3_stmt* statement_;
};

/// One connection, for one thread at a time. It prepares each statement once.
class Database {
 public:
  enum class Access : std::uint8_t { ReadOnly, ReadWrite };
  using OnRow = std::function<Result<>(const Row&)>;

  static Result<Database> open(const std::string& path, Access access);

  Result<> run(std::string_view sql, Parameters parameters = {}, const OnRow& on_row = {});
  /// The first column of the only row.
  Result<std::int64_t> integer(std::string_view sql, Parameters parameters = {});
  /// Several statements, without parameters.
  Result<> run_script(const std::string& sql);
  /// Commits if `body` succeeds, and otherwise rolls back.
  Result<> transaction(const std::function<Result<>()>& body);

 private:
  struct Close {
    void operator()(sqlite3* connection) const;
    void operator()(sqlite3_stmt* statement) const;
  };

  Database(std::string path, sqlite3* connection) : path_(std::move(path)), connection_(connection) {}

  Result<sqlite3_stmt*> prepare(std::string_view sql);
  Result<> step_through(sqlite3_stmt* statement, Parameters parameters, const OnRow& on_row);
  Failure last_error() const;

  std::string path_;
  std::unique_ptr<sqlite3, Close> connection_;
  std::map<std::string, std::unique_ptr<sqlite3_stmt, Close>, std::less<>> statements_;
};

}  // namespace weir::store::sqlite
