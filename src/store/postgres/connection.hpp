#pragma once

#include "store/postgres/session.hpp"

namespace weir::store::postgres {

/// It opens a session when it is first used, and a new one after any error.
std::unique_ptr<sql::Connection> connect(Settings settings);

}  // namespace weir::store::postgres
