#include "api/route.hpp"

namespace weir::api {

void add_session_routes(Routes& /*routes*/) {}

}  // namespace weir::api
