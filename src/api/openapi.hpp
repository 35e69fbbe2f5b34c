#pragma once

#include "api/route.hpp"

namespace weir::api {

/// The OpenAPI 3.1 document for `routes`, as JSON.
std::string openapi_document(const Routes& routes);

}  // namespace weir::api
