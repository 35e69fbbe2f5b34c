#include "store/sqlite/schema.hpp"

#include <array>

namespace weir::store::sqlite {
namespace {

/// "Weir" in ASCII.
constexpr std::int64_t kApplicationId = 0x57656972;

/// The schema's version is the number of these that have been run. One that was released never changes.
///
/// A `body` is the JSON of the model's record. Other columns exist only to be searched by. Times are
/// milliseconds since 1970, and amounts are millionths.
constexpr std::array kMigrations{R"sql(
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
)sql"};

}  // namespace

Result<> check_schema(Database& database, const std::string& path) {
  const std::int64_t application = WEIR_TRY(database.integer("PRAGMA application_id"));
  const std::int64_t version = WEIR_TRY(database.integer("PRAGMA user_version"));
  const std::int64_t objects = WEIR_TRY(database.integer("SELECT count(*) FROM sqlite_schema"));
  const bool is_blank = application == 0 && version == 0 && objects == 0;
  if (!is_blank && application != kApplicationId)
    return fail(ErrorCode::Invalid, "{} is not a database of Weir's", path);
  if (version > std::ssize(kMigrations)) {
    return fail(ErrorCode::Invalid,
                "{} has schema version {}, and this Weir knows only up to {}; run a newer Weir", path,
                version, kMigrations.size());
  }
  return {};
}

Result<> migrate(Database& database) {
  for (std::int64_t version = WEIR_TRY(database.integer("PRAGMA user_version"));
       version < std::ssize(kMigrations); ++version) {
    WEIR_TRY(database.run_script(kMigrations.at(version)));
    WEIR_TRY(database.run_script(
        fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}", kApplicationId, version + 1)));
  }
  return {};
}

}  // namespace weir::store::sqlite
