#pragma once

#include <span>

#include "model/ledger.hpp"

namespace weir {

enum class CostGrouping : std::uint8_t { Workspace, User, Job, NodeGroup };
constexpr auto names(CostGrouping /*tag*/) {
  return words("workspace", "user", "job", "nodegroup");
}

struct CostLine {
  static constexpr bool kPrintsEmptyFields = true;

  std::string name;
  Expense expense = Expense::Work;
  Basis basis = Basis::Cash;
  Money amount;
  std::string currency;
  std::int64_t gpu_seconds = 0;

  static void describe(auto& field) {
    field("name", &CostLine::name,
          "The workspace, user, job or node group. Overhead has no user or job, and a workspace only if its "
          "node was rented for one.");
    field("expense", &CostLine::expense, "Work is charged to jobs. Boot and idle time are overhead.");
    field("basis", &CostLine::basis, "Cash is owed to a provider. Internal is a static group's own rate.");
    field("amount", &CostLine::amount, "Exact to a millionth.");
    field("currency", &CostLine::currency, "An ISO 4217 code.");
    field("gpuSeconds", &CostLine::gpu_seconds, "The time for which jobs held priced GPUs.");
  }
};

struct CostTotal {
  Basis basis = Basis::Cash;
  Money amount;
  std::string currency;

  static void describe(auto& field) {
    field("basis", &CostTotal::basis, "Cash and internal rates are never added together.");
    field("amount", &CostTotal::amount, "The exact sum of the items.");
    field("currency", &CostTotal::currency, "Currencies are never added together.");
  }
};

struct CostReport {
  static constexpr bool kPrintsEmptyFields = true;

  CostGrouping by = CostGrouping::Workspace;
  std::optional<std::string> month;
  std::vector<CostLine> items;
  std::vector<CostTotal> totals;
  std::vector<CostTotal> forecast;
  std::vector<std::string> excludes;

  static void describe(auto& field) {
    field("by", &CostReport::by, "What the items' names are.");
    field("month", &CostReport::month, "The UTC month that it covers, or null for all time.");
    field("items", &CostReport::items, "Work first, then overhead.");
    field("totals", &CostReport::totals, "One for each basis and currency.");
    field(
        "forecast", &CostReport::forecast,
        "The current month's totals, if the rest of it goes as the last seven days did. Empty in a report on "
        "another month.");
    field("excludes", &CostReport::excludes, "What a provider's bill has and this has not.");
  }
};

/// Adds up `rows`, which may be partial sums already.
CostReport summarise(std::span<const LedgerRow> rows, CostGrouping by);

/// Up to how much of the past a forecast extends.
inline constexpr Duration kForecastBasis = 7 * 24h;

/// The totals of a month, if `rest` goes as the time since the first of the `recent` rows did. That counts as
/// a day at least, so that one short job does not stand for a month.
std::vector<CostTotal> forecast(std::span<const LedgerRow> month, std::span<const LedgerRow> recent,
                                Period rest);

}  // namespace weir
