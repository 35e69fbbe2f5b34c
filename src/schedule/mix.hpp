#pragma once

#include "model/demand.hpp"

namespace weir::schedule {

/// What a pool has been asked for. It can be copied, and a copy shares nothing with it.
class Mix {
 public:
  /// Once for each job, when it arrives.
  void note(const Demand& demand);
};

}  // namespace weir::schedule
