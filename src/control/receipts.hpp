#pragma once

#include "control/state.hpp"

namespace weir::control {

/// It is kept for a day, unless 10,000 newer ones come sooner.
void keep(State& state, Receipt receipt);

/// Null if there is none.
const Receipt* find_receipt(const State& state, std::string_view key);

}  // namespace weir::control
