#pragma once

#include "store/sqlite/database.hpp"

namespace weir::store::sqlite {

/// Refuses, without writing to it, a database that is not Weir's or that a later Weir has migrated.
Result<> check_schema(Database& database, const std::string& path);

/// Brings the schema up to date. Call it within a transaction.
Result<> migrate(Database& database);

}  // namespace weir::store::sqlite
