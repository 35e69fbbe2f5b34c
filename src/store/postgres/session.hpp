#pragma once

#include <map>

#include "model/time.hpp"
#include "store/sql/connection.hpp"

struct pg_conn;
struct pg_result;

namespace weir::store::postgres {

struct Settings {
  /// As libpq reads it. It may hold a password, so no message repeats it.
  std::string url;
  /// As pg_stat_activity shows it.
  std::string name;
  /// The longest that it waits for a word from the server.
  Duration patience{};
  /// Run first.
  std::string preamble;
};

/// One libpq connection, on which no call waits for ever. After any error it must be destroyed.
///
/// Statements travel in a pipeline, so a commit of many rows costs one round trip.
class Session {
 public:
  static Result<std::unique_ptr<Session>> open(const Settings& settings);
  Session(pg_conn* connection, Duration patience) : connection_(connection), patience_(patience) {}

  /// False if the server has closed it while it was idle.
  bool is_alive();

  /// Its outcome is known only after `settle`.
  Result<> send(std::string_view sql, const sql::Values& parameters);
  /// Waits for all that was sent.
  Result<> settle();
  Result<> query(std::string_view sql, const sql::Values& parameters, const sql::Connection::OnRow& on_row);
  Result<> run_script(const std::string& sql);

 private:
  struct Close {
    void operator()(pg_conn* connection) const;
    void operator()(pg_result* result) const;
  };
  using Reply = std::unique_ptr<pg_result, Close>;

  /// Prepares it if it is new.
  Result<> start(std::string_view sql, const sql::Values& parameters);
  /// Null between the results of two statements.
  Result<Reply> next_reply();
  Failure last_error() const;

  std::unique_ptr<pg_conn, Close> connection_;
  Duration patience_;
  /// The name of each that is prepared.
  std::map<std::string, std::string, std::less<>> statements_;
  int unsettled_ = 0;
};

}  // namespace weir::store::postgres
