#include "gateway/environment.hpp"

#include "manifest/codec.hpp"
#include "model/batch_variables.hpp"

namespace weir::gateway {

std::string seal_environment(const auth::Sealer& sealer, std::string_view user,
                             const Environment& environment) {
  return environment.empty() ? "" : sealer.seal_alike(user, manifest::to_json(environment));
}

Result<Environment> open_environment(const auth::Sealer& sealer, const std::string& sealed) {
  if (sealed.empty()) return {};
  return manifest::from_json<Environment>(WEIR_TRY(sealer.open(sealed)));
}

Result<> open_secrets(const auth::Sealer& sealer, effect::Start& start) {
  Environment& environment = start.message.environment;
  for (const auto& [variable, sealed] : start.sealed_secrets)
    environment[variable] = WEIR_TRY(sealer.open(sealed));
  if (start.batch_leader) environment[kBatchKey] = sealer.sign("batch", to_text(*start.batch_leader));
  Environment inherited = WEIR_TRY(open_environment(sealer, start.sealed_environment));
  // One batch job may submit the next, which must not take the first's description for its own.
  if (start.batch_leader)
    std::erase_if(inherited, [](const auto& variable) { return variable.first.starts_with("SLURM_"); });
  environment.merge(inherited);
  return {};
}

}  // namespace weir::gateway
