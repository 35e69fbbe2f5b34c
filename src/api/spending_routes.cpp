// Cost over time: day by day, and on to the end of each budget's period.

#include "api/route.hpp"
#include "control/admission.hpp"
#include "control/views.hpp"

namespace weir::api {
namespace {

struct DayCost {
  Time day;
  std::vector<CostLine> items;

  static void describe(auto& field) {
    field("day", &DayCost::day, "Its start, at midnight in UTC.");
    field("items", &DayCost::items, "As in a report on that day alone.", Use::Required);
  }
};

struct BudgetOutlook {
  std::string workspace;
  Budget budget;
  BudgetStatus status;
  Money forecast;

  static void describe(auto& field) {
    field("workspace", &BudgetOutlook::workspace, "Whose budget it is.");
    field("budget", &BudgetOutlook::budget, "As in its spec.");
    field("status", &BudgetOutlook::status, "As in its status.");
    field("forecast", &BudgetOutlook::forecast,
          "What it would have spent when the budget renews, if it went on as in the last seven days.");
  }
};

/// The ledger as of one moment, as far as the caller may see it. For a worker.
struct Accounts {
  std::int64_t mark = 0;
  std::vector<LedgerRow> open_rows;
  Time now;
  std::vector<BudgetOutlook> budgets;

  Result<std::vector<LedgerRow>> sums(const Call& call, Period period, CostGrouping by) const {
    std::vector<LedgerRow> rows = WEIR_TRY(call.services.history.ledger_sums(
        {.period = period, .by = by, .scope = scope_of(call.caller), .mark = mark}));
    std::ranges::copy_if(open_rows, std::back_inserter(rows), [&](const LedgerRow& row) {
      return period.contains(row.period.from) && may(call.caller, Right::view(row.workspace));
    });
    return rows;
  }
};

using Report = std::function<Result<>(Call&, const Accounts&)>;

Result<> take_accounts(Call& call, const control::State& state, store::Store& store, const Report& report) {
  const std::int64_t mark = WEIR_TRY(store.ledger_mark());
  Accounts accounts{.mark = mark, .open_rows = control::open_ledger_rows(state), .now = state.now};
  for (const auto& [name, workspace] : state.configuration.workspaces) {
    if (!workspace.spec.budget || !may(call.caller, Right::view(name))) continue;
    accounts.budgets.push_back(
        {.workspace = name, .budget = *workspace.spec.budget, .status = control::budget_status(state, name)});
  }
  return call.offload(
      [report, accounts = std::move(accounts)](Call& call) { return report(call, accounts); });
}

Result<> with_accounts(Call& call, Report report) {
  call.services.owner.read([report = std::move(report), asking = call.shared_from_this()](
                               const Result<const control::State*>& state, store::Store& store) {
    asking->conclude(state ? take_accounts(*asking, **state, store, report) : Failure(state.error()));
  });
  return {};
}

Result<> reply_with_days(Call& call, const Accounts& accounts, Period month, CostGrouping by) {
  // Each day is a search of its own, so only those are made that can find something.
  Period spent{.from = month.to, .to = month.from};
  for (const LedgerRow& row : WEIR_TRY(accounts.sums(call, month, by)))
    spent = {.from = std::min(spent.from, row.period.from), .to = std::max(spent.to, row.period.to)};
  ListOf<DayCost> list;
  for (Time day = month.from; day < month.to && day <= accounts.now; day += 24h) {
    list.items.push_back({.day = day});
    if (day + 24h <= spent.from || day > spent.to) continue;
    const std::vector<LedgerRow> rows = WEIR_TRY(accounts.sums(call, {.from = day, .to = day + 24h}, by));
    list.items.back().items = summarise(rows, by).items;
  }
  return call.reply(list);
}

Result<> list_days(Call& call) {
  const CostGrouping by = WEIR_TRY(call.parameter<CostGrouping>("by")).value_or(CostGrouping::Workspace);
  std::optional<Period> month;
  if (const auto text = call.request.query.find("month")) month = WEIR_TRY(parse_month(*text));
  return with_accounts(call, [by, month](Call& call, const Accounts& accounts) {
    return reply_with_days(call, accounts, month.value_or(period_around(accounts.now, BudgetPeriod::Month)),
                           by);
  });
}

Result<> reply_with_budgets(Call& call, const Accounts& accounts) {
  ListOf<BudgetOutlook> list{.items = accounts.budgets};
  if (list.items.empty()) return call.reply(list);
  const Period lately{.from = period_around(accounts.now - kForecastBasis, BudgetPeriod::Day).to};
  const std::vector<LedgerRow> all = WEIR_TRY(accounts.sums(call, lately, CostGrouping::Workspace));
  for (BudgetOutlook& outlook : list.items) {
    std::vector<LedgerRow> own;
    std::ranges::copy_if(all, std::back_inserter(own), [&](const LedgerRow& row) {
      return row.workspace == outlook.workspace && row.basis == Basis::Cash &&
             row.cost.currency == outlook.budget.currency;
    });
    outlook.forecast = outlook.status.spent;
    for (const CostTotal& to_come : forecast({}, own, {.from = accounts.now, .to = outlook.status.renews_at}))
      outlook.forecast += to_come.amount;
  }
  return call.reply(list);
}

}  // namespace

void add_spending_routes(Routes& routes) {
  routes.push_back({.method = "GET",
                    .path = native("/cost/days"),
                    .gate = Gate::User,
                    .summary = "Gives the cost of the caller's workspaces for each day of a month, to this "
                               "moment. Admins also see the overhead that no workspace bears.",
                    .parameters = {{"by", "workspace (the default), user, job or nodegroup."},
                                   {"month", "A UTC month, such as 2026-11. Default: this one."}},
                    .response = body_type<ListOf<DayCost>>("DayCostList"),
                    .handle = list_days});
  routes.push_back({.method = "GET",
                    .path = native("/cost/budgets"),
                    .gate = Gate::User,
                    .summary = "Lists the budgets of the caller's workspaces, each with a forecast.",
                    .response = body_type<ListOf<BudgetOutlook>>("BudgetOutlookList"),
                    .handle = [](Call& call) { return with_accounts(call, reply_with_budgets); }});
}

}  // namespace weir::api
