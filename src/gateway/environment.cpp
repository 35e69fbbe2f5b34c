#include "gateway/environment.hpp"

#include "manifest/codec.hpp"

namespace weir::gateway {

std::string seal_environment(const auth::Sealer& sealer, const Environment& environment) {
  return environment.empty() ? "" : sealer.seal(manifest::to_json(environment));
}

Result<Environment> open_environment(const auth::Sealer& sealer, std::string_view sealed) {
  if (sealed.empty()) return {};
  return manifest::from_json<Environment>(WEIR_TRY(sealer.open(sealed)));
}

}  // namespace weir::gateway
