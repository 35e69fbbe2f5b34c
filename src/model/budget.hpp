#pragma once

#include <vector>

#include "model/units.hpp"

namespace weir {

enum class BudgetPeriod : std::uint8_t { Day, Week, Month, Quarter };
constexpr auto names(BudgetPeriod /*tag*/) {
  return words("day", "week", "month", "quarter");
}

/// The one that `time` lies in. Periods follow the UTC calendar, and weeks start on Monday.
Period period_around(Time time, BudgetPeriod period);

struct Budget {
  Money amount;
  std::string currency{kDefaultCurrency};
  BudgetPeriod period = BudgetPeriod::Month;

  bool operator==(const Budget&) const = default;
  static void describe(auto& field) {
    field("amount", &Budget::amount, "For each period. Internal rates do not count.", Use::Required);
    field("currency", &Budget::currency, "The workspace may rent only at prices in this currency.");
    field("period", &Budget::period, "Of the UTC calendar. Weeks start on Monday.");
  }
};

struct BudgetStatus {
  Money spent;
  Money reserved;
  Money left;
  std::string currency;
  Time renews_at;

  static void describe(auto& field) {
    field("spent", &BudgetStatus::spent, "In this period so far, boot and idle time included.");
    field("reserved", &BudgetStatus::reserved, "For the jobs that run on rented nodes, or are about to.");
    field("left", &BudgetStatus::left, "For further jobs. It is 0 after an overrun.");
    field("currency", &BudgetStatus::currency, "The budget's.");
    field("renewsAt", &BudgetStatus::renews_at, "When the next period starts.");
  }
};

/// A workspace's cash in the ledger, for the latest period of each length. It is kept with or without a
/// budget, so that one which is set or changed in the middle of a period counts all of it.
struct Spending {
  struct Sum {
    BudgetPeriod period = BudgetPeriod::Month;
    Time from;
    Cost cost;

    static void describe(auto& field) {
      field("period", &Sum::period);
      field("from", &Sum::from);
      field("cost", &Sum::cost);
    }
  };

  std::string workspace;
  std::vector<Sum> sums;

  void add(Time time, const Cost& cost);
  /// In the budget's period around `now`.
  Money against(const Budget& budget, Time now) const;
  static void describe(auto& field) {
    field("workspace", &Spending::workspace);
    field("sums", &Spending::sums);
  }
};

/// What a price for an hour comes to in this time, rounded up.
Money cost_of(Money price_per_hour, Duration time);

/// "4.61 USD": rounded up to a cent, for people. A sum below a cent stays exact.
std::string in_cents(const Cost& cost);

/// Checks an amount that a manifest gives in `field`: sums of such amounts stay far from overflow.
Result<> check_amount(std::optional<Money> amount, std::string field);
/// A million an hour keeps a node's cost far from overflow for centuries.
inline constexpr Money kHighestPrice{1'000'000'000'000};
Result<> check_price(std::optional<Money> price, std::string field);
Result<> check_currency(std::string_view code, std::string field);

}  // namespace weir
