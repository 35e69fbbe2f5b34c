#pragma once

#include <string>

#include "model/time.hpp"

namespace weir::control {

/// The pacing of calls to a provider or an engine about one thing.
struct Calls {
  Time next_at;
  int sent = 0;
  int failures = 0;
  /// The latest failure, until a call succeeds.
  std::string error;
};

}  // namespace weir::control
