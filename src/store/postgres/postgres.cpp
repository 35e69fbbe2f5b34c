#include "store/postgres/postgres.hpp"

#include "auth/crypto.hpp"
#include "store/postgres/blobs.hpp"
#include "store/postgres/connection.hpp"
#include "store/postgres/schema.hpp"
#include "store/sql/sql.hpp"
#include "store/sqlite/sqlite.hpp"

namespace weir::store::postgres {
namespace {

using sql::Connection;

/// A lock that lasts as long as a session would stay with a leader that is paused. So the lead is a lease.
constexpr Duration kTerm = 5s;
constexpr Duration kPatienceWithLead = 2s;
constexpr Duration kPatienceWithCommits = 30s;
constexpr Duration kPatienceWithQueries = 5min;
constexpr Duration kPatienceWithMigrations = 6h;

constexpr std::string_view kRenew =
    "UPDATE lead SET holder = ?, until = clock_timestamp() + ? * interval '1 millisecond' WHERE holder = ? "
    "RETURNING 1";

/// A session that is cut off or paused in the middle of a commit keeps its locks. It waits until each is
/// gone.
std::string end_other_sessions(std::string_view condition) {
  return fmt::format(
      "SELECT pg_terminate_backend(pid, 1000) FROM pg_stat_activity "
      "WHERE datname = current_database() AND usename = current_user AND pid != pg_backend_pid() AND {}",
      condition);
}

std::unique_ptr<Connection> connect_as(std::string name, const std::string& url, Duration patience) {
  return connect({.url = url, .name = std::move(name), .patience = patience});
}

Result<> create_tables(Connection& connection) {
  return connection.transaction(Connection::Intent::Write, [&] { return migrate(connection, migrations()); });
}

Result<> copy_blobs(Blobs& from, Blobs& to) {
  constexpr std::int64_t kPart = 4 << 20;
  for (const std::string_view folder : kBlobFolders) {
    // An import that failed may have left some.
    for (const BlobEntry& blob : WEIR_TRY(to.list(std::string(folder)))) WEIR_TRY(to.remove(blob.key));
    for (const BlobEntry& blob : WEIR_TRY(from.list(std::string(folder)))) {
      const std::int64_t size = WEIR_TRY(from.size(blob.key));
      for (std::int64_t offset = 0; offset < size; offset += kPart)
        WEIR_TRY(to.append(blob.key, offset, WEIR_TRY(from.read(blob.key, offset, kPart))));
    }
  }
  return {};
}

class PostgresDatabase final : public Database {
 public:
  explicit PostgresDatabase(std::string url)
      : url_(std::move(url)),
        lead_(connect_as("weir lead", url_, kPatienceWithLead)),
        history_(
            sql::open_history([this] { return connect_as("weir history", url_, kPatienceWithQueries); })),
        blobs_(
            open_blobs([this] { return connect_as(writer_name() + " blobs", url_, kPatienceWithCommits); })) {
  }

  Result<bool> is_new() override {
    return WEIR_TRY(schema_version(*lead_, migrations())) == 0 ||
           WEIR_TRY(lead_->integer("SELECT count(*) FROM installation")) == 0;
  }

  Result<std::unique_ptr<Store>> take_over(const std::string& installation) override {
    constexpr std::string_view kIsFree = "(until < clock_timestamp() OR holder = ?)";
    const bool has_tables = WEIR_TRY(schema_version(*lead_, migrations())) > 0;
    if (has_tables &&
        WEIR_TRY(lead_->integer(fmt::format("SELECT count(*) FROM lead WHERE {}", kIsFree), {holder_})) == 0)
      return nullptr;

    const auto connection = connect_as("weir takeover", url_, kPatienceWithMigrations);
    if (!has_tables) WEIR_TRY(create_tables(*connection));
    std::optional<std::int64_t> epoch;
    WEIR_TRY(connection->transaction(Connection::Intent::Write, [&]() -> Result<> {
      if (WEIR_TRY(connection->integer(
              fmt::format("UPDATE lead SET holder = ? WHERE {} RETURNING 1", kIsFree), {holder_, holder_})) ==
          0)
        return {};
      WEIR_TRY(connection->run_script(end_other_sessions(fmt::format(
          "application_name LIKE 'weir writer %' AND application_name NOT LIKE '{}%'", writer_name()))));
      WEIR_TRY(migrate(*connection, migrations()));
      epoch = WEIR_TRY(sql::take_epoch(*connection, installation));
      return connection->run(kRenew, {holder_, kTerm.count(), holder_});
    }));
    if (!epoch) return nullptr;
    return sql::open_store(
        connect({.url = url_,
                 .name = writer_name(),
                 .patience = kPatienceWithCommits,
                 .preamble = end_other_sessions("application_name = current_setting('application_name')")}),
        *epoch);
  }

  std::optional<Duration> term() const override { return kTerm; }

  Result<> renew_lead() override {
    if (WEIR_TRY(lead_->integer(kRenew, {holder_, kTerm.count(), holder_})) > 0) return {};
    return fail(ErrorCode::Conflict, "another server has taken the lead");
  }

  Result<> resign() override {
    return lead_->run("UPDATE lead SET until = '-infinity' WHERE holder = ?", {holder_});
  }

  History& history() override { return *history_; }
  Blobs& blobs() override { return *blobs_; }

  Result<> export_to(const std::string& path) override {
    return sql::copy_tables(*connect_as("weir backup", url_, kPatienceWithQueries),
                            *WEIR_TRY(sqlite::open_tables({.path = path, .fsync = false})));
  }

 private:
  std::string writer_name() const { return "weir writer " + holder_; }

  const std::string url_;
  const std::string holder_ = auth::random_hex(8);
  std::unique_ptr<Connection> lead_;
  std::unique_ptr<History> history_;
  std::unique_ptr<Blobs> blobs_;
};

}  // namespace

std::unique_ptr<Database> open(std::string url) {
  return std::make_unique<PostgresDatabase>(std::move(url));
}

Result<> import(const std::string& url, Connection& tables, Blobs& blobs) {
  PostgresDatabase database(url);
  if (!WEIR_TRY(database.is_new()))
    return fail(ErrorCode::Conflict, "the database holds an installation already; give an empty one");
  const auto connection = connect({.url = url,
                                   .name = "weir import",
                                   .patience = kPatienceWithQueries,
                                   .preamble = "SET idle_in_transaction_session_timeout = '10min'"});
  WEIR_TRY(create_tables(*connection));
  WEIR_TRY(copy_blobs(blobs, database.blobs()));
  return sql::copy_tables(tables, *connection);
}

}  // namespace weir::store::postgres
