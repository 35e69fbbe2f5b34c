#pragma once

#include <memory>

#include "engines/login/dialect.hpp"

namespace weir::engines::pbs {

std::unique_ptr<login::Dialect> dialect(PbsSettings settings);

}  // namespace weir::engines::pbs
