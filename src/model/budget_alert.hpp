#pragma once

#include "model/units.hpp"

namespace weir {

enum class BudgetLevel : std::uint8_t { Fine, Low, Exhausted };
/// The last two are also the actions of their events.
constexpr auto names(BudgetLevel /*tag*/) {
  return words("fine", "budgetLow", "budgetExhausted");
}

/// The gravest that a workspace has been told of one budget in one period.
struct BudgetAlert {
  std::string workspace;
  Time period_from;
  Money amount;
  BudgetLevel level = BudgetLevel::Fine;

  static void describe(auto& field) {
    field("workspace", &BudgetAlert::workspace);
    field("periodFrom", &BudgetAlert::period_from);
    field("amount", &BudgetAlert::amount);
    field("level", &BudgetAlert::level);
  }
};

}  // namespace weir
