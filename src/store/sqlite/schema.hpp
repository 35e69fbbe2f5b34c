#pragma once

#include "store/sql/connection.hpp"

namespace weir::store::sqlite {

/// The version of its schema, or 0 if it is blank. It refuses, and writes nothing, if the database is not
/// Weir's or a later Weir has migrated it.
Result<std::int64_t> schema_version(sql::Connection& connection, const std::string& path);

/// Brings the schema up to date, all or nothing. It first leaves a copy of an older one at
/// PATH.schema-VERSION.
Result<> migrate(sql::Connection& connection, const std::string& path);

}  // namespace weir::store::sqlite
