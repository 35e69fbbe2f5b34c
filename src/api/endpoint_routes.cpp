#include "api/route.hpp"

namespace weir::api {

void add_endpoint_routes(Routes& /*routes*/) {}

}  // namespace weir::api
