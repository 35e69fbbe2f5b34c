#pragma once

// The store and its history, over any SQL database whose schema is up to date.

#include "store/history.hpp"
#include "store/sql/connection_pool.hpp"
#include "store/store.hpp"

namespace weir::store::sql {

/// Names a new installation, and gives the next epoch. Call it within a transaction.
Result<std::int64_t> take_epoch(Connection& connection, const std::string& installation);

std::unique_ptr<Store> open_store(std::unique_ptr<Connection> connection, std::int64_t epoch);

std::unique_ptr<History> open_history(ConnectionPool::Connect connect);

}  // namespace weir::store::sql
