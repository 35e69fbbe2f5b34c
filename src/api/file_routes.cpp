#include "api/route.hpp"

namespace weir::api {

void add_file_routes(Routes& /*routes*/) {}

}  // namespace weir::api
