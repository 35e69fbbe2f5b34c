#include "store/sqlite/database.hpp"

#include <sqlite3.h>

namespace weir::store::sqlite {

std::int64_t Row::integer(int column) const {
  return sqlite3_column_int64(statement_, column);
}

std::string_view Row::text(int column) const {
  const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(statement_, column));
  return text == nullptr ? std::string_view()
                         : std::string_view(text, sqlite3_column_bytes(statement_, column));
}

void Database::Close::operator()(sqlite3* connection) const {
  sqlite3_close_v2(connection);
}
void Database::Close::operator()(sqlite3_stmt* statement) const {
  sqlite3_finalize(statement);
}

Result<Database> Database::open(const std::string& path, Access access) {
  constexpr int kBusyMilliseconds = 5000;
  const int flags = access == Access::ReadOnly ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE;
  sqlite3* connection = nullptr;
  const int status = sqlite3_open_v2(path.c_str(), &connection, flags | SQLITE_OPEN_NOMUTEX, nullptr);
  Database database(path, connection);
  if (status != SQLITE_OK) return database.last_error();
  sqlite3_busy_timeout(connection, kBusyMilliseconds);
  return database;
}

Failure Database::last_error() const {
  return fail(ErrorCode::Unavailable, "{}: {}", path_, sqlite3_errmsg(connection_.get()));
}

Result<sqlite3_stmt*> Database::prepare(std::string_view sql) {
  if (const auto known = statements_.find(sql); known != statements_.end()) return known->second.get();
  sqlite3_stmt* statement = nullptr;
  if (sqlite3_prepare_v3(connection_.get(), sql.data(), static_cast<int>(sql.size()),
                         SQLITE_PREPARE_PERSISTENT, &statement, nullptr) != SQLITE_OK) {
    return last_error();
  }
  statements_[std::string(sql)].reset(statement);
  return statement;
}

Result<> Database::step_through(sqlite3_stmt* statement, Parameters parameters, const OnRow& on_row) {
  int index = 0;
  const Overloaded bind{[&](std::nullptr_t) { return sqlite3_bind_null(statement, ++index); },
                        [&](std::int64_t number) { return sqlite3_bind_int64(statement, ++index, number); },
                        [&](std::string_view text) {
                          return sqlite3_bind_text64(statement, ++index, text.empty() ? "" : text.data(),
                                                     text.size(), SQLITE_STATIC, SQLITE_UTF8);
                        }};
  for (const Parameter& parameter : parameters) {
    if (std::visit(bind, parameter) != SQLITE_OK) return last_error();
  }
  for (int status = sqlite3_step(statement); status != SQLITE_DONE; status = sqlite3_step(statement)) {
    if (status != SQLITE_ROW) return last_error();
    if (on_row) WEIR_TRY(on_row(Row(statement)));
  }
  return {};
}

Result<> Database::run(std::string_view sql, Parameters parameters, const OnRow& on_row) {
  sqlite3_stmt* statement = WEIR_TRY(prepare(sql));
  Result<> result = step_through(statement, parameters, on_row);
  sqlite3_reset(statement);
  sqlite3_clear_bindings(statement);
  return result;
}

Result<std::int64_t> Database::integer(std::string_view sql, Parameters parameters) {
  std::int64_t value = 0;
  WEIR_TRY(run(sql, parameters, [&](const Row& row) -> Result<> {
    value = row.integer(0);
    return {};
  }));
  return value;
}

Result<> Database::run_script(const std::string& sql) {
  if (sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK)
    return last_error();
  return {};
}

Result<> Database::transaction(const std::function<Result<>()>& body) {
  WEIR_TRY(run("BEGIN IMMEDIATE"));
  Result<> result = body();
  if (result) result = run("COMMIT");
  // Some errors roll back by themselves.
  if (!result && sqlite3_get_autocommit(connection_.get()) == 0) WEIR_TRY(run("ROLLBACK"));
  return result;
}

}  // namespace weir::store::sqlite
