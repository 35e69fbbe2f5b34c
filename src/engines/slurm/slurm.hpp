#pragma once

#include <memory>

#include "engines/login/dialect.hpp"

namespace weir::engines::slurm {

std::unique_ptr<login::Dialect> dialect(SlurmSettings settings);

}  // namespace weir::engines::slurm
