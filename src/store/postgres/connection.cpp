#include "store/postgres/connection.hpp"

namespace weir::store::postgres {
namespace {

/// The server is to notice a client that is cut off, or paused within a transaction, and free its locks. Nor
/// may it acknowledge a commit before that is durable.
constexpr std::string_view kPreamble = R"sql(
  SET search_path = weir;
  SET default_transaction_isolation = 'read committed';
  SET idle_in_transaction_session_timeout = '4s';
  SET tcp_keepalives_idle = 5;
  SET tcp_keepalives_interval = 2;
  SET tcp_keepalives_count = 3;
  SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') IN ('off', 'local');
)sql";

class PostgresConnection final : public sql::Connection {
 public:
  explicit PostgresConnection(Settings settings) : settings_(std::move(settings)) {
    settings_.preamble.insert(0, kPreamble);
  }

  Result<> run(std::string_view sql, const sql::Values& parameters) override {
    if (!is_in_transaction_) return query(sql, parameters, {});
    return with_session([&](Session& session) { return session.send(sql, parameters); });
  }

  Result<> query(std::string_view sql, const sql::Values& parameters, const OnRow& on_row) override {
    return with_session([&](Session& session) { return session.query(sql, parameters, on_row); });
  }

  Result<> run_script(const std::string& sql) override {
    return with_session([&](Session& session) { return session.run_script(sql); });
  }

  Result<> transaction(Intent intent, const std::function<Result<>()>& body) override {
    // A reader locks no row, and may take its time over each.
    WEIR_TRY(run_script(intent == Intent::Write ? "BEGIN"
                                                : "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; "
                                                  "SET LOCAL idle_in_transaction_session_timeout = '10min'"));
    is_in_transaction_ = true;
    Result<> result = body();
    if (result) result = run("COMMIT", {});
    if (result) result = with_session(&Session::settle);
    is_in_transaction_ = false;
    if (!result) session_.reset();
    return result;
  }

  std::string_view locking_clause() const override { return "FOR UPDATE"; }

 private:
  template <class Work>
  Result<> with_session(Work work) {
    if (!is_in_transaction_ && (!session_ || !session_->is_alive()))
      session_ = WEIR_TRY(Session::open(settings_));
    ensure(session_ != nullptr, "a transaction ends at its first error");
    Result<> result = std::invoke(work, *session_);
    if (!result) session_.reset();
    return result;
  }

  Settings settings_;
  std::unique_ptr<Session> session_;
  bool is_in_transaction_ = false;
};

}  // namespace

std::unique_ptr<sql::Connection> connect(Settings settings) {
  return std::make_unique<PostgresConnection>(std::move(settings));
}

}  // namespace weir::store::postgres
