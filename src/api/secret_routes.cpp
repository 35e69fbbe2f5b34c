#include "api/route.hpp"

namespace weir::api {

void add_secret_routes(Routes& /*routes*/) {}

}  // namespace weir::api
