#pragma once

// Weir's tables are in the database's schema `weir`. Their versions are numbered as SQLite's are.

#include "store/sql/tables.hpp"

namespace weir::store::postgres {

std::span<const sql::Migration> migrations();

/// 0 if there are no tables. It refuses, and writes nothing, if a later Weir has migrated them.
Result<std::int64_t> schema_version(sql::Connection& connection, std::span<const sql::Migration> known);

/// Creates the tables, or brings them up to date. It first copies older ones, but for the blobs, into the
/// schema weir_schema_VERSION. Call it within a transaction.
Result<> migrate(sql::Connection& connection, std::span<const sql::Migration> known);

}  // namespace weir::store::postgres
