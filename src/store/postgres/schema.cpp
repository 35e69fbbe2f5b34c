#include "store/postgres/schema.hpp"

#include <array>

namespace weir::store::postgres {
namespace {

constexpr const char* kSecondSchema = R"sql(
  CREATE TABLE version (number BIGINT NOT NULL);
  INSERT INTO version VALUES (0);

  -- Servers of all versions read this one, so it never changes. Its time is the database's.
  CREATE TABLE lead (holder TEXT NOT NULL, until TIMESTAMPTZ NOT NULL);
  INSERT INTO lead VALUES ('', '-infinity');

  CREATE TABLE installation (
    id TEXT PRIMARY KEY,
    epoch BIGINT NOT NULL,
    counters TEXT NOT NULL
  );

  CREATE TABLE resources (
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (kind, name)
  );

  CREATE TABLE nodes (
    id BIGINT PRIMARY KEY,
    name TEXT NOT NULL,
    gone BIGINT NOT NULL,
    gone_at BIGINT,
    body TEXT NOT NULL
  );
  CREATE INDEX live_nodes ON nodes (id) WHERE gone = 0;
  CREATE INDEX gone_nodes ON nodes (gone_at) WHERE gone_at IS NOT NULL;

  CREATE TABLE submissions (
    id BIGINT PRIMARY KEY,
    "user" TEXT NOT NULL,
    workspace TEXT NOT NULL,
    idempotency_key TEXT,
    is_lease BIGINT NOT NULL,
    finished_at BIGINT,
    has_files BIGINT NOT NULL DEFAULT 1,
    body TEXT NOT NULL
  );
  CREATE UNIQUE INDEX idempotency_keys ON submissions ("user", idempotency_key) WHERE idempotency_key IS NOT NULL;
  CREATE INDEX finished_submissions ON submissions (has_files, finished_at) WHERE finished_at IS NOT NULL;

  CREATE TABLE environments (
    submission BIGINT PRIMARY KEY,
    sealed TEXT NOT NULL
  );

  CREATE TABLE jobs (
    submission BIGINT NOT NULL,
    element BIGINT NOT NULL,
    finished BIGINT NOT NULL,
    succeeded BIGINT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (submission, element)
  );
  CREATE INDEX live_jobs ON jobs (submission, element) WHERE finished = 0;

  CREATE TABLE events (
    number BIGINT PRIMARY KEY,
    time BIGINT NOT NULL,
    actor TEXT NOT NULL,
    action TEXT NOT NULL,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    workspace TEXT NOT NULL,
    message TEXT NOT NULL
  );

  CREATE TABLE ledger (
    number BIGINT PRIMARY KEY,
    period_from BIGINT NOT NULL,
    period_to BIGINT NOT NULL,
    expense TEXT NOT NULL,
    basis TEXT NOT NULL,
    amount BIGINT NOT NULL,
    currency TEXT NOT NULL,
    node BIGINT NOT NULL,
    node_group TEXT NOT NULL,
    job TEXT NOT NULL,
    "user" TEXT NOT NULL,
    workspace TEXT NOT NULL,
    gpu_time BIGINT NOT NULL
  );
  CREATE INDEX ledger_by_time ON ledger (period_from);

  CREATE TABLE blobs (
    id BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    key TEXT COLLATE "C" NOT NULL UNIQUE,
    size BIGINT NOT NULL,
    touched_at BIGINT NOT NULL
  );
  -- A row for each append, which lies just before `stop`.
  CREATE TABLE blob_parts (
    blob BIGINT NOT NULL REFERENCES blobs ON DELETE CASCADE,
    stop BIGINT NOT NULL,
    data BYTEA NOT NULL,
    PRIMARY KEY (blob, stop)
  );
)sql";

constexpr std::array kMigrations{sql::Migration{2, kSecondSchema}};

Result<> keep_copy(sql::Connection& connection, std::int64_t version) {
  std::string script =
      fmt::format("DROP SCHEMA IF EXISTS weir_schema_{0} CASCADE; CREATE SCHEMA weir_schema_{0};", version);
  WEIR_TRY(connection.query(
      "SELECT quote_ident(tablename) FROM pg_tables WHERE schemaname = 'weir' AND tablename NOT LIKE 'blob%'",
      {}, [&](const sql::Row& row) -> Result<> {
        script += fmt::format("CREATE TABLE weir_schema_{0}.{1} AS TABLE {1};", version, row.text(0));
        return {};
      }));
  return connection.run_script(script);
}

}  // namespace

std::span<const sql::Migration> migrations() {
  return kMigrations;
}

Result<std::int64_t> schema_version(sql::Connection& connection, std::span<const sql::Migration> known) {
  if (WEIR_TRY(connection.integer(
          "SELECT count(*) FROM pg_tables WHERE schemaname = 'weir' AND tablename = 'version'")) == 0)
    return 0;
  const std::int64_t version = WEIR_TRY(connection.integer("SELECT number FROM version"));
  WEIR_TRY(sql::check_not_newer("the database", known, version));
  return version;
}

Result<> migrate(sql::Connection& connection, std::span<const sql::Migration> known) {
  // Two servers may find the database empty at once. The number is "Weir" in ASCII.
  WEIR_TRY(connection.run_script("SELECT pg_advisory_xact_lock(1466263922)"));
  const std::int64_t version = WEIR_TRY(schema_version(connection, known));
  if (version == known.back().version) return {};
  if (version > 0) WEIR_TRY(keep_copy(connection, version));
  // IF NOT EXISTS would need the right to create one, also where an administrator has made it.
  if (WEIR_TRY(connection.integer("SELECT count(*) FROM pg_namespace WHERE nspname = 'weir'")) == 0)
    WEIR_TRY(connection.run_script("CREATE SCHEMA weir"));
  WEIR_TRY(sql::migrate(connection, known, version));
  return connection.run("UPDATE version SET number = ?", {known.back().version});
}

}  // namespace weir::store::postgres
