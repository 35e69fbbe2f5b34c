#include "model/cost_report.hpp"

#include <map>
#include <tuple>

namespace weir {
namespace {

const std::string& name_of(const LedgerRow& row, CostGrouping by) {
  switch (by) {
    case CostGrouping::Workspace: return row.workspace;
    case CostGrouping::User: return row.user;
    case CostGrouping::Job: return row.job;
    case CostGrouping::NodeGroup: return row.group;
  }
  std::unreachable();
}

struct Sum {
  Money amount;
  Duration gpu_time{};
};

}  // namespace

CostReport summarise(std::span<const LedgerRow> rows, CostGrouping by) {
  // The parsed id makes job 9 come before job 10.
  std::map<std::tuple<Expense, JobId, std::string, Basis, std::string>, Sum> lines;
  std::map<std::pair<Basis, std::string>, Money> totals;
  for (const LedgerRow& row : rows) {
    const JobId order = by == CostGrouping::Job ? parse<JobId>(row.job).value_or(JobId{}) : JobId{};
    Sum& sum = lines[{row.expense, order, name_of(row, by), row.basis, row.cost.currency}];
    sum.amount += row.cost.amount;
    sum.gpu_time += row.gpu_time;
    totals[{row.basis, row.cost.currency}] += row.cost.amount;
  }
  CostReport report{.by = by,
                    .excludes = {"storage", "data transfer", "tax", "discounts", "unused reservations"}};
  for (const auto& [key, sum] : lines) {
    const auto& [expense, order, name, basis, currency] = key;
    report.items.push_back({.name = name,
                            .expense = expense,
                            .basis = basis,
                            .amount = sum.amount,
                            .currency = currency,
                            .gpu_seconds = std::chrono::round<std::chrono::seconds>(sum.gpu_time).count()});
  }
  for (const auto& [key, amount] : totals)
    report.totals.push_back({.basis = key.first, .amount = amount, .currency = key.second});
  return report;
}

std::vector<CostTotal> forecast(std::span<const LedgerRow> month, std::span<const LedgerRow> recent,
                                Period rest) {
  Duration lately = 24h;
  for (const LedgerRow& row : recent) lately = std::max(lately, rest.from - row.period.from);
  std::vector<LedgerRow> rows(month.begin(), month.end());
  for (const CostTotal& total : summarise(recent, CostGrouping::NodeGroup).totals) {
    const Money to_come = total.amount.part((rest.to - rest.from).count(), lately.count());
    rows.push_back({.basis = total.basis, .cost = {.amount = to_come, .currency = total.currency}});
  }
  return summarise(rows, CostGrouping::NodeGroup).totals;
}

}  // namespace weir
