#pragma once

#include "store/database.hpp"
#include "store/sql/connection.hpp"

namespace weir::store::postgres {

/// It connects when it is first used.
std::unique_ptr<Database> open(std::string url);

/// Copies an installation into a database that has none. After a failure it still has none.
Result<> import(const std::string& url, sql::Connection& tables, Blobs& blobs);

}  // namespace weir::store::postgres
