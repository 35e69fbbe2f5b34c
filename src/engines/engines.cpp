#include "engines/engines.hpp"

#include "engines/kubernetes/kubernetes.hpp"
#include "engines/login/login_engine.hpp"
#include "engines/pbs/pbs.hpp"
#include "engines/slurm/slurm.hpp"

namespace weir::engines {

std::unique_ptr<Engine> connect(Context context) {
  const EngineSpec& settings = context.settings;
  if (settings.kubernetes) return kubernetes::connect(std::move(context));
  auto dialect = settings.slurm ? slurm::dialect(*settings.slurm) : pbs::dialect(settings.pbs.value());
  return login::connect(std::move(context), std::move(dialect));
}

}  // namespace weir::engines
