#pragma once

#include <memory>

#include "engines/engine.hpp"

namespace weir::engines {

/// The one that the settings name. It makes no call until its first round.
std::unique_ptr<Engine> connect(Context context);

}  // namespace weir::engines
