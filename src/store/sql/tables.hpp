#pragma once

// What the schemas of SQLite and PostgreSQL have in common, and must be changed together.
//
// A `body` is the JSON of the model's record, and the columns beside one exist only to be searched by. Times
// are milliseconds since 1970, and amounts are millionths.

#include "store/sql/connection.hpp"

namespace weir::store::sql {

/// It brings a schema to this version. One that was released never changes.
struct Migration {
  int version;
  const char* script;
};

/// Runs those that come after `version`. Call it within a transaction.
Result<> migrate(Connection& connection, std::span<const Migration> migrations, std::int64_t version);

/// Refuses a schema that a later Weir has migrated. `name` is what the error calls the database.
Result<> check_not_newer(std::string_view name, std::span<const Migration> migrations, std::int64_t version);

/// Copies all rows, as of one moment, into tables that have none. All or nothing.
Result<> copy_tables(Connection& from, Connection& to);

}  // namespace weir::store::sql
