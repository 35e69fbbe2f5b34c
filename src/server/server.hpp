#pragma once

#include "server/options.hpp"

namespace weir::server {

/// Serves until SIGTERM or SIGINT. Jobs and rented nodes go on without it.
Result<> run(const Options& options);

}  // namespace weir::server
