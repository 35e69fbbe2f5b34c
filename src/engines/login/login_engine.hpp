#pragma once

// An engine that is driven by commands on a login node, as Slurm and PBS are. It needs no rights but the
// users' own, and a directory that the nodes share with that one.

#include <memory>

#include "engines/engine.hpp"
#include "engines/login/dialect.hpp"

namespace weir::engines::login {

std::unique_ptr<Engine> connect(Context context, std::unique_ptr<Dialect> dialect);

}  // namespace weir::engines::login
