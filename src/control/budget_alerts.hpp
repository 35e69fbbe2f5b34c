#pragma once

// Each workspace gets an event when its budget runs low, and one when it keeps a job from renting or is
// spent. Each comes once in a period, and again if the amount is changed.

#include "control/state.hpp"

namespace weir::control {

/// More than nine tenths of it are spent.
bool is_low(const Budget& budget, const BudgetStatus& status);

void watch_budgets(State& state, Alarm& alarm);

}  // namespace weir::control
