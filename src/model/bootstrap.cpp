#include "model/bootstrap.hpp"

#include "model/node_group.hpp"

namespace weir {

Result<> check_bootstrap(const LaunchSettings& settings) {
  if (!settings.server_url.empty() && !settings.server_url.contains("://"))
    return fail_at("spec.serverUrl", "write a URL, such as https://weir.example.org:7420");
  return {};
}

}  // namespace weir
