#include "control/books.hpp"

#include "control/budgets.hpp"
#include "control/engine_funding.hpp"

namespace weir::control {
namespace {

constexpr std::int64_t kHour = Duration(1h).count();

Time start_of_day(Time time) {
  return std::chrono::floor<std::chrono::days>(time);
}

Money node_cost(const Books& books, Period period) {
  const auto until = [&](Time time) {
    return books.price_per_hour.amount.part((time - books.opened_at).count(), kHour);
  };
  return until(period.to) - until(period.from);
}

Money attempt_cost(const Books& books, const Claim& claim, Period period) {
  const std::int64_t whole = books.gpus > 0 ? whole_gpus(books.gpus).units() : books.cpus.units();
  const std::int64_t held = books.gpus > 0 ? claim.gpus.units() : claim.cpus.units();
  return books.price_per_hour.amount.part((period.to - period.from).count() * held, kHour * whole);
}

Period uncharged(const Books& books, const Rank& rank, Time until) {
  return {.from = std::max(rank.charged_until, books.closed_until), .to = until};
}

/// Writes rows against one node's books. It serves the real books, and a copy for what they would say now.
class Bookkeeper {
 public:
  Bookkeeper(const Node& node, Books& books, std::vector<LedgerRow>& rows)
      : node_(node), books_(books), rows_(rows) {}

  /// Returns the amount charged.
  Money charge(const Job& job, const Rank& rank, Time until) {
    Money total;
    for (const Period period : by_day(uncharged(books_, rank, until))) {
      const Money amount = std::min(attempt_cost(books_, rank.claim, period), left_on(period, until));
      if (amount == Money() && rank.claim.gpus == GpuAmount()) continue;
      LedgerRow& row = add_row(period, Expense::Work, amount);
      row.job = to_text(job.id);
      row.user = job.submission->user;
      row.workspace = job.spec().workspace;
      row.gpu_time = (period.to - period.from) * rank.claim.gpus.units() / kWholeGpu.units();
      charged_on(period) += amount;
      total += amount;
    }
    books_.charged_until = std::max(books_.charged_until, until);
    return total;
  }

  /// Every attempt must be charged up to `until` first.
  void close(Time until) {
    for (const Period period : by_day({.from = books_.closed_until, .to = until})) {
      const Money overhead = node_cost(books_, period) - std::exchange(charged_on(period), Money());
      if (overhead == Money()) continue;
      add_row(period, node_.ready_at ? Expense::Idle : Expense::Boot, overhead).workspace =
          node_.rental.sponsor;
    }
    std::erase_if(books_.open_days, [](const OpenDay& day) { return day.charged == Money(); });
    books_.closed_until = std::max(books_.closed_until, until);
    books_.charged_until = std::max(books_.charged_until, until);
  }

 private:
  Money& charged_on(Period period) {
    const Time start = start_of_day(period.from);
    const auto day = std::ranges::find(books_.open_days, start, &OpenDay::start);
    return day != books_.open_days.end() ? day->charged : books_.open_days.emplace_back(start).charged;
  }

  /// What the node has cost on that day and no job has been charged. An engine may tell late of one job's
  /// end, and then two seem to have had the same GPUs.
  Money left_on(Period period, Time until) {
    const Time start = start_of_day(period.from);
    const Period open{.from = std::max(start, books_.closed_until),
                      .to = std::min(start + 24h, std::max(until, books_.charged_until))};
    return std::max(node_cost(books_, open) - charged_on(period), Money());
  }

  LedgerRow& add_row(Period period, Expense expense, Money amount) {
    return rows_.emplace_back(
        LedgerRow{.period = period,
                  .expense = expense,
                  .basis = node_.basis(),
                  .cost = {.amount = amount, .currency = books_.price_per_hour.currency},
                  .node = node_.id,
                  .group = node_.group});
  }

  const Node& node_;
  Books& books_;
  std::vector<LedgerRow>& rows_;
};

}  // namespace

std::vector<Period> by_day(Period period) {
  std::vector<Period> days;
  for (Time from = period.from; from < period.to; from = days.back().to) {
    days.push_back({.from = from, .to = std::min(start_of_day(from) + 24h, period.to)});
  }
  return days;
}

void enter(State& state, std::vector<LedgerRow> rows) {
  for (LedgerRow& row : rows) {
    note_spending(state, row);
    state.journal.changes.ledger.push_back(std::move(row));
  }
}

Money share_of(Money price, const Shape& shape, const Claim& claim) {
  const Books books{.price_per_hour = {.amount = price}, .gpus = shape.gpus.count, .cpus = shape.cpus};
  return attempt_cost(books, claim, {.from = Time(), .to = Time(1h)});
}

void open_books(LiveNode& node, const Cost& price_per_hour, Time at) {
  // A node can come back with less than its jobs hold, and their shares must still not exceed the whole.
  const Shape shape = node.stored.shape();
  node.stored.books = {.price_per_hour = price_per_hour,
                       .gpus = std::max(shape.gpus.count, devices_of(node.used.gpus)),
                       .cpus = std::max(shape.cpus, node.used.cpus),
                       .opened_at = at,
                       .closed_until = at,
                       .charged_until = at};
}

void charge(State& state, LiveNode& node, Job& job, Rank& rank, Time until) {
  if (!node.stored.books) return;
  Books& books = *node.stored.books;
  std::vector<LedgerRow> rows;
  const Money amount = Bookkeeper(node.stored, books, rows).charge(job, rank, until);
  enter(state, std::move(rows));
  rank.cost.add({.amount = amount, .currency = books.price_per_hour.currency});
  rank.charged_until = std::max(rank.charged_until, until);
  state.save(job);
  state.save(node);
}

void close_books(State& state, LiveNode& node, Time until) {
  if (!node.stored.books) return;
  Books& books = *node.stored.books;
  for (const auto& [attempt, job] : node.attempts)
    charge(state, node, state.jobs.at(job), state.jobs.at(job).rank(attempt), until);
  const Period closed{.from = books.closed_until, .to = std::max(until, books.closed_until)};
  node.stored.cost.add({.amount = node_cost(books, closed), .currency = books.price_per_hour.currency});
  std::vector<LedgerRow> rows;
  Bookkeeper(node.stored, books, rows).close(until);
  enter(state, std::move(rows));
  state.save(node);
}

void close_past_days(State& state, LiveNode& node, Alarm& alarm) {
  // While a node is away nobody knows when its attempts ended, or whether it still exists.
  constexpr Duration kTimeToReport = 5min;
  while (node.stored.books && node.is_in_touch()) {
    const Time midnight = start_of_day(node.stored.books->closed_until) + 24h;
    if (!alarm.due(std::max(midnight, node.link_changed_at) + kTimeToReport)) return;
    close_books(state, node, midnight);
  }
}

std::vector<LedgerRow> open_rows(const State& state, const LiveNode& node) {
  std::vector<LedgerRow> rows;
  if (!node.stored.books) return rows;
  Books books = *node.stored.books;
  Bookkeeper bookkeeper(node.stored, books, rows);
  for (const auto& [attempt, job] : node.attempts)
    bookkeeper.charge(state.jobs.at(job), state.jobs.at(job).rank(attempt), state.now);
  bookkeeper.close(state.now);
  return rows;
}

Cost cost_so_far(const State& state, const Job& job, const Rank& rank) {
  Cost cost = rank.cost;
  if (rank.ended_at) return cost;
  const LiveNode* node = node_of(state, rank);
  if (node == nullptr) {
    for (const LedgerRow& row : open_rows_by_gpu(job, rank, state.now)) cost.add(row.cost);
  } else if (const auto& books = node->stored.books) {
    for (const Period period : by_day(uncharged(*books, rank, state.now))) {
      cost.add(
          {.amount = attempt_cost(*books, rank.claim, period), .currency = books->price_per_hour.currency});
    }
  }
  return cost;
}

Cost cost_so_far(const State& state, const LiveNode& node) {
  Cost cost = node.stored.cost;
  if (const auto& books = node.stored.books) {
    cost.add({.amount = node_cost(*books, {.from = books->closed_until, .to = state.now}),
              .currency = books->price_per_hour.currency});
  }
  return cost;
}

}  // namespace weir::control
