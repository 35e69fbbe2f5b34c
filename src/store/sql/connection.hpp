#pragma once

// What the store needs of a SQL database. Statements are written once, in what SQLite and PostgreSQL share,
// with `?` for each parameter.

#include <functional>
#include <memory>
#include <span>
#include <variant>
#include <vector>

#include "model/error.hpp"

namespace weir::store::sql {

struct Binary {
  std::string_view bytes;
};

/// Values never become part of the SQL text. Text may hold any bytes.
using Value = std::variant<std::nullptr_t, std::int64_t, std::string_view, Binary>;
using Values = std::vector<Value>;

/// The current row of a query. Its text is valid until the next row.
struct Row {
  const Values& values;

  /// Null reads as 0, and as empty.
  std::int64_t integer(int column) const;
  std::string_view text(int column) const;
};

/// For one thread at a time. It prepares each statement once.
class Connection {
 public:
  using OnRow = std::function<Result<>(const Row&)>;

  enum class Intent : std::uint8_t {
    Read,  ///< It sees the database as of one moment.
    Write,
  };

  virtual ~Connection() = default;

  /// Within a transaction, its failure may be reported by a later call.
  virtual Result<> run(std::string_view sql, const Values& parameters) = 0;
  /// `on_row` must not use the connection.
  virtual Result<> query(std::string_view sql, const Values& parameters, const OnRow& on_row) = 0;
  /// Several statements, without parameters.
  virtual Result<> run_script(const std::string& sql) = 0;
  /// Commits if `body` succeeds, and otherwise rolls back.
  virtual Result<> transaction(Intent intent, const std::function<Result<>()>& body) = 0;

  /// After a SELECT, this makes it wait for a transaction that has written those rows and is still open.
  virtual std::string_view locking_clause() const = 0;

  /// The first column of the last row, or 0 if there is none.
  Result<std::int64_t> integer(std::string_view sql, const Values& parameters = {});
};

/// "?, ?, ?"
std::string placeholders(std::size_t count);

}  // namespace weir::store::sql
