#include "model/budget.hpp"

#include "model/text.hpp"

namespace weir {

Period period_around(Time time, BudgetPeriod period) {
  using namespace std::chrono;
  const sys_days day = floor<days>(time);
  if (period == BudgetPeriod::Day) return {.from = day, .to = day + days(1)};
  if (period == BudgetPeriod::Week) {
    const sys_days monday = day - (weekday(day) - Monday);
    return {.from = monday, .to = monday + weeks(1)};
  }
  const year_month_day date(day);
  const months length(period == BudgetPeriod::Month ? 1 : 3);
  const year_month first = date.year() / date.month() - ((date.month() - January) % length);
  return {.from = sys_days(first / 1), .to = sys_days((first + length) / 1)};
}

void Spending::add(Time time, const Cost& cost) {
  for (const BudgetPeriod period :
       {BudgetPeriod::Day, BudgetPeriod::Week, BudgetPeriod::Month, BudgetPeriod::Quarter}) {
    const Sum part{.period = period, .from = period_around(time, period).from, .cost = cost};
    const auto sum = std::ranges::find_if(
        sums, [&](const Sum& each) { return each.period == period && each.cost.currency == cost.currency; });
    if (sum == sums.end()) {
      sums.push_back(part);
    } else if (sum->from < part.from) {
      *sum = part;
    } else if (sum->from == part.from) {
      sum->cost.amount += cost.amount;
    }
  }
}

Money Spending::against(const Budget& budget, Time now) const {
  const Time from = period_around(now, budget.period).from;
  const auto sum = std::ranges::find_if(sums, [&](const Sum& each) {
    return each.period == budget.period && each.from == from && each.cost.currency == budget.currency;
  });
  return sum == sums.end() ? Money() : sum->cost.amount;
}

Money cost_of(Money price_per_hour, Duration time) {
  // More than any budget, and small enough that thousands of them can be added up.
  constexpr std::int64_t kUnaffordable = 2'000'000'000'000'000;
  constexpr std::int64_t kHour = Duration(1h).count();
  const auto exact = static_cast<__int128>(price_per_hour.units()) * std::max(time, 0ms).count();
  return Money(static_cast<std::int64_t>(std::min<__int128>((exact + kHour - 1) / kHour, kUnaffordable)));
}

std::string in_cents(const Cost& cost) {
  constexpr std::int64_t kCent = 10'000;
  const std::int64_t units = cost.amount.units();
  return fmt::format("{} {}", Money(units < kCent ? units : (units + kCent - 1) / kCent * kCent),
                     cost.currency);
}

Result<> check_amount(std::optional<Money> amount, std::string field) {
  constexpr Money kLargest{1'000'000'000'000'000};
  if (!amount || (*amount >= Money() && *amount <= kLargest)) return {};
  return fail_at(std::move(field), "must be from 0 to {}", kLargest);
}

Result<> check_price(std::optional<Money> price, std::string field) {
  return price > kHighestPrice ? fail_at(std::move(field), "must be at most {}", kHighestPrice) : Result<>();
}

Result<> check_currency(std::string_view code, std::string field) {
  if (code.size() == 3 &&
      std::ranges::all_of(code, [](char letter) { return letter >= 'A' && letter <= 'Z'; }))
    return {};
  return fail_at(std::move(field), "{} is not a code of three capitals, such as USD", in_quotes(code));
}

}  // namespace weir
