#include "control/engine_funding.hpp"

#include "control/admission.hpp"
#include "control/books.hpp"
#include "control/budgets.hpp"
#include "control/markets.hpp"
#include "control/rentals.hpp"
#include "model/text.hpp"

namespace weir::control {
namespace {

Money per_hour(const Cost& price, GpuAmount gpus) {
  return price.amount.part(gpus.units(), kWholeGpu.units());
}

std::string_view span_of(const JobSpec& spec) {
  return spec.limit() ? "up to its time limit" : "for the first hour";
}

std::optional<Wait> why_beyond_budget(const State& state, const JobSpec& spec, const Cost& cost) {
  const Budget* budget = budget_of(state, spec.workspace);
  if (budget == nullptr || cost.amount == Money()) return std::nullopt;
  if (budget->currency != cost.currency) {
    return Wait{.reason = WaitReason::Budget,
                .message = fmt::format("pool {} charges in {}, and the budget of workspace {} is in {}",
                                       spec.pool, cost.currency, spec.workspace, budget->currency)};
  }
  const Money left = account_of_workspace(state, spec.workspace).left_after({});
  if (cost.amount <= left) return std::nullopt;
  return Wait{.reason = WaitReason::Budget,
              .message = fmt::format(
                  "it would reserve {} {}, and workspace {} has {} left of its budget of {} until {}",
                  in_cents(cost), span_of(spec), spec.workspace,
                  in_cents({.amount = std::max(left, Money()), .currency = cost.currency}), budget->amount,
                  period_around(state.now, budget->period).to)};
}

/// What to reserve for the engine's own nodes.
std::expected<Money, Wait> fund_own(const State& state, const Job& job, const Fit& fit,
                                    const Handover& terms) {
  if (!terms.price_per_hour || terms.own_basis != Basis::Cash) return Money();
  const JobSpec& spec = job.spec();
  const Money hourly = per_hour(*terms.price_per_hour, fit.request.most_gpus());
  const std::string& currency = terms.price_per_hour->currency;
  const Cost least{.amount = cost_of(hourly, spec.limit().value_or(kSlice)), .currency = currency};
  if (spec.max_cost && least.amount > *spec.max_cost - job.cash_spent()) {
    return std::unexpected(Wait{
        .reason = WaitReason::MaxCost,
        .message = fmt::format(
            "it would cost {} {}, and {} is left of its maxCost; `weir update {} --max-cost` raises that",
            in_cents(least), span_of(spec), std::max(*spec.max_cost - job.cash_spent(), Money()),
            job.id.submission)});
  }
  const Cost reserved{.amount = cost_of(hourly, horizon_of(state, spec)), .currency = currency};
  if (auto lack = why_beyond_budget(state, spec, reserved)) return std::unexpected(*std::move(lack));
  return reserved.amount;
}

/// The cheapest group that can grow for it or, if none can, the cheapest that has nodes for it.
std::expected<Rentable, Wait> fund_rented(const State& state, const Job& job, const Fit& fit) {
  JobSpec spec = job.spec();
  spec.total_gpus.reset();
  spec.nodes = fit.request.nodes;
  spec.gpus = fit.request.each.gpus;
  std::vector<Rentable> rentables = rentables_for(state, spec, job.cash_spent());
  if (auto barred = why_none_allowed(state, spec, rentables)) return std::unexpected(*std::move(barred));
  std::ranges::stable_partition(rentables, [&](const Rentable& each) { return is_open(state, each); });
  std::optional<Wait> first_lack;
  for (const Rentable& each : rentables) {
    if (!is_worth_reserving(state, each)) continue;
    auto lack = why_beyond_budget(state, spec,
                                  {.amount = each.total(), .currency = each.market->offer.type.currency});
    if (!lack) return each;
    if (!first_lack) first_lack = std::move(lack);
  }
  return std::unexpected(first_lack.value_or(
      Wait{.reason = WaitReason::CannotRent, .message = why_nothing_to_rent(state, spec, rentables)}));
}

}  // namespace

std::expected<Handover, Wait> fund(const State& state, const Job& job, const Fit& fit) {
  const PoolSpec& pool = state.configuration.pools.at(job.spec().pool).spec;
  const EngineSpec& engine = pool.engine.value();
  Handover terms{.gpu_models = fit.gpu_models, .may_own = false, .own_basis = engine.basis};
  if (engine.price_per_gpu_hour) terms.price_per_hour = {*engine.price_per_gpu_hour, engine.currency};

  Wait lack{.reason = WaitReason::CannotRent, .message = "its burstAfter is never, so it does not rent"};
  if (!pool.node_groups.empty() && burst_after(state, job.spec()).length) {
    if (auto rented = fund_rented(state, job, fit)) {
      terms.group = rented->group->metadata.name;
      terms.reserved = rented->total();
    } else {
      lack = std::move(rented).error();
    }
  }
  if (fit.may_own) {
    if (auto reserved = fund_own(state, job, fit, terms)) {
      terms.may_own = true;
      terms.reserved = std::max(terms.reserved, *reserved);
    } else {
      lack = std::move(reserved).error();
    }
  }
  if (!terms.may_own && terms.group.empty()) return std::unexpected(std::move(lack));
  return terms;
}

std::optional<Cost> price_by_gpu(const Attempt& attempt, const Rank& rank) {
  const Handover& handover = attempt.handover.value();
  if (!handover.price_per_hour || rank.node_name.empty()) return std::nullopt;
  return Cost{.amount = per_hour(*handover.price_per_hour, rank.claim.gpus),
              .currency = handover.price_per_hour->currency};
}

std::vector<LedgerRow> open_rows_by_gpu(const Job& job, const Rank& rank, Time now) {
  const Attempt& attempt = job.attempts.back();
  const std::optional<Cost> price = price_by_gpu(attempt, rank);
  std::vector<LedgerRow> rows;
  if (!price || rank.claim.gpus == GpuAmount()) return rows;
  for (const Period period : by_day({.from = rank.charged_until, .to = now})) {
    const Duration length = period.to - period.from;
    rows.push_back({.period = period,
                    .basis = attempt.handover->own_basis,
                    .cost = {.amount = price->amount.part(length.count(), Duration(1h).count()),
                             .currency = price->currency},
                    .group = job.spec().pool,
                    .job = to_text(job.id),
                    .user = job.submission->user,
                    .workspace = job.spec().workspace,
                    .gpu_time = length * devices_of(rank.claim.gpus)});
  }
  return rows;
}

void charge_by_gpu(State& state, Job& job, Rank& rank, Time until) {
  std::vector<LedgerRow> rows = open_rows_by_gpu(job, rank, until);
  for (const LedgerRow& row : rows) rank.cost.add(row.cost);
  enter(state, std::move(rows));
  rank.charged_until = std::max(rank.charged_until, until);
  state.save(job);
}

}  // namespace weir::control
