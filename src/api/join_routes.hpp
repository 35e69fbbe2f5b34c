#pragma once

#include "api/route.hpp"

namespace weir::api {

/// The line that makes a host a static node, and what that line downloads.
void add_join_routes(Routes& routes);

}  // namespace weir::api
