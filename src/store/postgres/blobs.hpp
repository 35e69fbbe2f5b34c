#pragma once

#include "store/blobs.hpp"
#include "store/sql/connection_pool.hpp"

namespace weir::store::postgres {

/// Keeps blobs in the database, where every server has them. Each write is durable at once.
std::unique_ptr<Blobs> open_blobs(sql::ConnectionPool::Connect connect);

}  // namespace weir::store::postgres
