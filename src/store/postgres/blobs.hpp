#pragma once

#include "store/blobs.hpp"
#include "store/sql/pool.hpp"

namespace weir::store::postgres {

/// Keeps blobs in the database, where every server has them. Each write is durable at once.
std::unique_ptr<Blobs> open_blobs(sql::Pool::Connect connect);

}  // namespace weir::store::postgres
