#include "control/budget_alerts.hpp"

#include "control/admission.hpp"
#include "control/handovers.hpp"

namespace weir::control {
namespace {

/// Adding a budget up takes a look at every rented node. While there are any, each sweep brings a pass.
constexpr Duration kCheckInterval = 1s;

bool bars_a_job(const State& state, const std::string& workspace) {
  const auto applications = state.admission.by_workspace.find(workspace);
  return applications != state.admission.by_workspace.end() &&
         std::ranges::any_of(applications->second.in_order, [&](const auto& each) {
           const std::set<JobId>& barred = each.second.barred;
           const auto wait =
               barred.empty() ? std::nullopt : why_barred(state, state.jobs.at(*barred.begin()));
           return wait && wait->reason == WaitReason::Budget;
         });
}

/// Jobs for an engine make no application. Those of one line are alike, so its first speaks for all.
bool bars_a_handover(const State& state, const std::string& workspace) {
  if (state.engines.empty()) return false;
  for (const auto& [key, lane] : state.scheduler.board().queue.lanes()) {
    for (const auto& [first, line] : lane.by_age) {
      const schedule::Terms& terms = *line->first().terms;
      if (terms.workspace != workspace || !state.engines.contains(terms.pool)) break;
      if (why_not_handed_over(state, state.jobs.at(first)).reason == WaitReason::Budget) return true;
    }
  }
  return false;
}

void check(State& state, const std::string& workspace, const Budget& budget) {
  const BudgetStatus status = budget_status(state, workspace);
  BudgetAlert alert{.workspace = workspace,
                    .period_from = period_around(state.now, budget.period).from,
                    .amount = budget.amount};
  const bool has_barred = bars_a_job(state, workspace) || bars_a_handover(state, workspace);
  if (is_low(budget, status)) alert.level = BudgetLevel::Low;
  if (has_barred || status.spent > budget.amount) alert.level = BudgetLevel::Exhausted;

  const BudgetAlert& told = state.budget_alerts[workspace];
  const bool is_same_budget = told.period_from == alert.period_from && told.amount == alert.amount;
  if (alert.level <= (is_same_budget ? told.level : BudgetLevel::Fine)) return;
  state.journal.changes.budget_alerts[workspace] = state.budget_alerts[workspace] = alert;
  state.record({.action = to_text(alert.level),
                .kind = std::string(WorkspaceSpec::kKind),
                .name = workspace,
                .workspace = workspace,
                .message = fmt::format("{} spent and {} reserved of {} {} until {}{}", status.spent,
                                       status.reserved, budget.amount, budget.currency, status.renews_at,
                                       has_barred ? "; a job cannot rent for lack of money" : "")});
}

}  // namespace

bool is_low(const Budget& budget, const BudgetStatus& status) {
  return status.spent > budget.amount.part(9, 10);
}

void watch_budgets(State& state, Alarm& alarm) {
  const auto& workspaces = state.configuration.workspaces;
  const auto has_budget = [](const auto& each) { return each.second.spec.budget.has_value(); };
  if (std::ranges::none_of(workspaces, has_budget) || !alarm.due(state.next_budget_check_at)) return;
  state.next_budget_check_at = state.now + kCheckInterval;
  for (const auto& [name, workspace] : workspaces) {
    if (workspace.spec.budget) check(state, name, *workspace.spec.budget);
  }
}

}  // namespace weir::control
