#pragma once

#include <memory>

#include "engines/engine.hpp"

namespace weir::engines::kubernetes {

std::unique_ptr<Engine> connect(Context context);

}  // namespace weir::engines::kubernetes
