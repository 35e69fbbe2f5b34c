#include "store/sqlite/schema.hpp"

#include <array>

#include "os/file.hpp"
#include "store/sql/tables.hpp"

namespace weir::store::sqlite {
namespace {

/// "Weir" in ASCII.
constexpr std::int64_t kApplicationId = 0x57656972;

constexpr const char* kFirstSchema = R"sql(
  CREATE TABLE installation (
    id TEXT NOT NULL,
    epoch INTEGER NOT NULL,
    counters TEXT NOT NULL
  ) STRICT;

  CREATE TABLE resources (
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (kind, name)
  ) STRICT;

  CREATE TABLE nodes (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    gone INTEGER NOT NULL,
    body TEXT NOT NULL
  ) STRICT;
  CREATE INDEX live_nodes ON nodes (id) WHERE gone = 0;

  CREATE TABLE submissions (
    id INTEGER PRIMARY KEY,
    user TEXT NOT NULL,
    workspace TEXT NOT NULL,
    idempotency_key TEXT,
    body TEXT NOT NULL
  ) STRICT;
  CREATE UNIQUE INDEX idempotency_keys ON submissions (user, idempotency_key) WHERE idempotency_key IS NOT NULL;

  -- Encrypted, and only for submissions that have an unfinished job.
  CREATE TABLE environments (
    submission INTEGER PRIMARY KEY,
    sealed TEXT NOT NULL
  ) STRICT;

  -- `element` is the index in an array, or -1.
  CREATE TABLE jobs (
    submission INTEGER NOT NULL,
    element INTEGER NOT NULL,
    finished INTEGER NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (submission, element)
  ) STRICT, WITHOUT ROWID;
  CREATE INDEX live_jobs ON jobs (submission, element) WHERE finished = 0;

  CREATE TABLE events (
    number INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    workspace TEXT NOT NULL,
    body TEXT NOT NULL
  ) STRICT;

  CREATE TABLE ledger (
    number INTEGER PRIMARY KEY,
    period_from INTEGER NOT NULL,
    period_to INTEGER NOT NULL,
    expense TEXT NOT NULL,
    basis TEXT NOT NULL,
    amount INTEGER NOT NULL,
    currency TEXT NOT NULL,
    node INTEGER NOT NULL,
    node_group TEXT NOT NULL,
    job TEXT NOT NULL,
    user TEXT NOT NULL,
    workspace TEXT NOT NULL,
    gpu_time INTEGER NOT NULL
  ) STRICT;
)sql";

/// Columns to search events and the ledger by, and to tell what has expired.
constexpr const char* kSecondSchema = R"sql(
  ALTER TABLE nodes ADD COLUMN gone_at INTEGER;
  UPDATE nodes SET gone_at = 1000 * unixepoch(body ->> 'goneAt') WHERE gone = 1;
  CREATE INDEX gone_nodes ON nodes (gone_at) WHERE gone_at IS NOT NULL;

  ALTER TABLE jobs ADD COLUMN succeeded INTEGER NOT NULL DEFAULT 0;
  UPDATE jobs SET succeeded = 1 WHERE body ->> 'state' = 'succeeded';

  ALTER TABLE submissions ADD COLUMN is_lease INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE submissions ADD COLUMN finished_at INTEGER;
  ALTER TABLE submissions ADD COLUMN has_files INTEGER NOT NULL DEFAULT 1;
  UPDATE submissions SET
    is_lease = body ->> '$.spec.type' IS 'lease',
    finished_at = (SELECT iif(min(finished) = 1, 1000 * max(unixepoch(jobs.body ->> '$.conclusion.at')), NULL)
                   FROM jobs WHERE submission = id);
  CREATE INDEX finished_submissions ON submissions (has_files, finished_at) WHERE finished_at IS NOT NULL;

  ALTER TABLE events RENAME TO old_events;
  CREATE TABLE events (
    number INTEGER PRIMARY KEY,
    time INTEGER NOT NULL,
    actor TEXT NOT NULL,
    action TEXT NOT NULL,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    workspace TEXT NOT NULL,
    message TEXT NOT NULL
  ) STRICT;
  INSERT INTO events
    SELECT number, 1000 * unixepoch(substr(body ->> 'time', 1, 19)) + substr(body ->> 'time', 21, 3), body ->> 'actor',
      body ->> 'action', body ->> 'kind', name, workspace, body ->> 'message'
    FROM old_events;
  DROP TABLE old_events;

  CREATE INDEX ledger_by_time ON ledger (period_from);
)sql";

constexpr std::array kMigrations{sql::Migration{1, kFirstSchema}, sql::Migration{2, kSecondSchema}};

Result<> keep_copy(sql::Connection& connection, const std::string& path) {
  const std::string draft = path + ".draft";
  // SQLite takes an empty file, whose mode it keeps.
  WEIR_TRY(os::replace_file(draft, ""));
  if (const Result<> copied = connection.run("VACUUM INTO ?", {draft}); !copied) {
    WEIR_TRY(os::remove_file(draft));
    return within("cannot copy the database before migrating it", copied.error());
  }
  WEIR_TRY(os::sync(draft));
  return os::move_file(draft, path);
}

}  // namespace

Result<std::int64_t> schema_version(sql::Connection& connection, const std::string& path) {
  const std::int64_t application = WEIR_TRY(connection.integer("PRAGMA application_id"));
  const std::int64_t version = WEIR_TRY(connection.integer("PRAGMA user_version"));
  const std::int64_t objects = WEIR_TRY(connection.integer("SELECT count(*) FROM sqlite_schema"));
  const bool is_blank = application == 0 && version == 0 && objects == 0;
  if (!is_blank && application != kApplicationId)
    return fail(ErrorCode::Invalid, "{} is not a database of Weir's", path);
  WEIR_TRY(sql::check_not_newer(path, kMigrations, version));
  return version;
}

Result<> migrate(sql::Connection& connection, const std::string& path) {
  const std::int64_t version = WEIR_TRY(schema_version(connection, path));
  if (version == kMigrations.back().version) return {};
  if (version > 0) WEIR_TRY(keep_copy(connection, fmt::format("{}.schema-{}", path, version)));
  return connection.transaction(sql::Connection::Intent::Write, [&]() -> Result<> {
    WEIR_TRY(sql::migrate(connection, kMigrations, version));
    return connection.run_script(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}",
                                             kApplicationId, kMigrations.back().version));
  });
}

}  // namespace weir::store::sqlite
