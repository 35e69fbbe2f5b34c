#include "store/sqlite/connection.hpp"

#include <map>

#include <sqlite3.h>

namespace weir::store::sqlite {
namespace {

struct Close {
  void operator()(sqlite3* connection) const { sqlite3_close_v2(connection); }
  void operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }
};

sql::Value value_in(sqlite3_stmt* statement, int column) {
  const int type = sqlite3_column_type(statement, column);
  if (type == SQLITE_NULL) return nullptr;
  if (type == SQLITE_INTEGER) return static_cast<std::int64_t>(sqlite3_column_int64(statement, column));
  const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(statement, column));
  return std::string_view(text, sqlite3_column_bytes(statement, column));
}

int bind(sqlite3_stmt* statement, int index, const sql::Value& value) {
  // A null pointer would stand for NULL.
  const auto data_of = [](std::string_view text) { return text.empty() ? "" : text.data(); };
  return std::visit(
      Overloaded{[&](std::nullptr_t) { return sqlite3_bind_null(statement, index); },
                 [&](std::int64_t number) { return sqlite3_bind_int64(statement, index, number); },
                 [&](std::string_view text) {
                   return sqlite3_bind_text64(statement, index, data_of(text), text.size(), SQLITE_STATIC,
                                              SQLITE_UTF8);
                 },
                 [&](sql::Binary binary) {
                   return sqlite3_bind_blob64(statement, index, data_of(binary.bytes), binary.bytes.size(),
                                              SQLITE_STATIC);
                 }},
      value);
}

class SqliteConnection final : public sql::Connection {
 public:
  SqliteConnection(std::string path, sqlite3* connection) : path_(std::move(path)), connection_(connection) {}

  Result<> run(std::string_view sql, const sql::Values& parameters) override {
    return query(sql, parameters, {});
  }

  Result<> query(std::string_view sql, const sql::Values& parameters, const OnRow& on_row) override {
    sqlite3_stmt* statement = WEIR_TRY(prepare(sql));
    Result<> result = step_through(statement, parameters, on_row);
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
    return result;
  }

  Result<> run_script(const std::string& sql) override {
    if (sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK)
      return last_error();
    return {};
  }

  Result<> transaction(Intent intent, const std::function<Result<>()>& body) override {
    WEIR_TRY(run(intent == Intent::Write ? "BEGIN IMMEDIATE" : "BEGIN", {}));
    Result<> result = body();
    if (result) result = run("COMMIT", {});
    // Some errors roll back by themselves.
    if (!result && sqlite3_get_autocommit(connection_.get()) == 0) WEIR_TRY(run("ROLLBACK", {}));
    return result;
  }

  std::string_view locking_clause() const override { return ""; }

  Failure last_error() const {
    return fail(ErrorCode::Unavailable, "{}: {}", path_, sqlite3_errmsg(connection_.get()));
  }

 private:
  Result<sqlite3_stmt*> prepare(std::string_view sql) {
    if (const auto known = statements_.find(sql); known != statements_.end()) return known->second.get();
    sqlite3_stmt* statement = nullptr;
    if (sqlite3_prepare_v3(connection_.get(), sql.data(), static_cast<int>(sql.size()),
                           SQLITE_PREPARE_PERSISTENT, &statement, nullptr) != SQLITE_OK) {
      return last_error();
    }
    statements_[std::string(sql)].reset(statement);
    return statement;
  }

  Result<> step_through(sqlite3_stmt* statement, const sql::Values& parameters, const OnRow& on_row) const {
    int index = 0;
    for (const sql::Value& parameter : parameters) {
      if (bind(statement, ++index, parameter) != SQLITE_OK) return last_error();
    }
    sql::Values values(sqlite3_column_count(statement));
    for (int status = sqlite3_step(statement); status != SQLITE_DONE; status = sqlite3_step(statement)) {
      if (status != SQLITE_ROW) return last_error();
      for (int column = 0; column < std::ssize(values); ++column)
        values[column] = value_in(statement, column);
      if (on_row) WEIR_TRY(on_row({values}));
    }
    return {};
  }

  std::string path_;
  std::unique_ptr<sqlite3, Close> connection_;
  std::map<std::string, std::unique_ptr<sqlite3_stmt, Close>, std::less<>> statements_;
};

}  // namespace

Result<std::unique_ptr<sql::Connection>> connect(const std::string& path, Access access) {
  constexpr int kBusyMilliseconds = 5000;
  const int flags = access == Access::ReadOnly ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE;
  sqlite3* handle = nullptr;
  const int status = sqlite3_open_v2(path.c_str(), &handle, flags | SQLITE_OPEN_NOMUTEX, nullptr);
  auto connection = std::make_unique<SqliteConnection>(path, handle);
  if (status != SQLITE_OK) return connection->last_error();
  sqlite3_busy_timeout(handle, kBusyMilliseconds);
  return connection;
}

}  // namespace weir::store::sqlite
