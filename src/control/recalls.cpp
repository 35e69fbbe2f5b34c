#include "control/recalls.hpp"

#include "control/attempts.hpp"
#include "control/books.hpp"
#include "control/engine_funding.hpp"

namespace weir::control {
namespace {

/// For a start to arrive, and for processes to die and be reported.
constexpr Duration kLatency = 10s;

std::string stopped_for_max_cost(const Job& job) {
  return fmt::format("stopped for its maxCost of {}", job.spec().max_cost.value());
}

}  // namespace

std::optional<Duration> time_until_warning(const Job& job) {
  const std::optional<Duration> limit = job.spec().limit();
  if (!limit || !job.spec().grace) return limit;
  return *limit - std::min(job.attempts.back().grace, *limit / 2);
}

void foresee_recall(const State& state, Job& job) {
  Attempt& attempt = job.attempts.back();
  if (attempt.basis != Basis::Cash) return;
  const auto must_end_within = [&](Duration time, Cause cause, std::string message) {
    const Duration grace = std::min(attempt.grace, std::max(time / 2, 0ms));
    const Time at = state.now + std::max(time - grace, 0ms);
    const Time own = Timeout{time_until_warning(job)}.from(state.now).value_or(Time::max());
    if (at >= (attempt.recall ? attempt.recall->at : own)) return;
    attempt.grace = grace;
    attempt.recall = {.at = at, .cause = cause, .message = std::move(message)};
  };
  for (const Rank& rank : attempt.ranks) {
    const Node& node = state.nodes.at(rank.node).stored;
    const Offer& offer = node.launch.value().offer;
    if (!offer.closes_at) continue;
    must_end_within(*offer.closes_at - kLatency - state.now, Cause::Interrupted,
                    fmt::format("the reservation of the node {} is over", node.name));
  }
  if (const auto affordable = affordable_time(job, cash_per_hour(state, job)))
    must_end_within(*affordable, Cause::MaxCost, stopped_for_max_cost(job));
}

void foresee_end_in_engine(const State& state, Job& job) {
  Attempt& attempt = job.attempts.back();
  const auto warn_at = [&](Time at, Cause cause, std::string message) {
    if (!attempt.recall || at < attempt.recall->at)
      attempt.recall = {.at = at, .cause = cause, .message = std::move(message)};
  };
  if (const auto until = time_until_warning(job)) {
    warn_at(attempt.started_at().value() + *until, Cause::TimeLimit,
            fmt::format("stopped for its time limit of {}", job.spec().limit().value()));
  }
  if (const auto affordable = affordable_time(job, cash_per_hour(state, job))) {
    warn_at(attempt.assigned_at + *affordable - std::min(attempt.grace, *affordable / 2), Cause::MaxCost,
            stopped_for_max_cost(job));
  }
}

Money cash_per_hour(const State& state, const Job& job) {
  const Attempt& attempt = job.attempts.back();
  Money per_hour;
  for (const Rank& rank : attempt.ranks) {
    if (const LiveNode* node = node_of(state, rank)) {
      const Node& stored = node->stored;
      if (stored.launch)
        per_hour += share_of(stored.launch->offer.price_per_hour(), stored.shape(), rank.claim);
    } else if (const Handover& handover = attempt.handover.value(); handover.own_basis == Basis::Cash) {
      per_hour += handover.price_per_hour.value().amount.part(devices_of(rank.claim.gpus), 1);
    }
  }
  return per_hour;
}

std::optional<Duration> affordable_time(const Job& job, Money per_hour) {
  constexpr Duration kAnyJobsLife = 10 * 365 * 24h;
  const std::optional<Money>& most = job.spec().max_cost;
  if (!most || cost_of(per_hour, kAnyJobsLife) <= *most - job.cash_spent()) return std::nullopt;
  return Duration(scaled((*most - job.cash_spent()).units(), Duration(1h).count(),
                         std::max<std::int64_t>(per_hour.units(), 1)));
}

void recall(State& state, Job& job, Cause cause, std::string message) {
  Attempt& attempt = job.attempts.back();
  const Time began = attempt.started_at().value_or(state.now);
  const bool is_at_its_limit =
      Timeout{time_until_warning(job)}.from(began).value_or(Time::max()) <= state.now;
  if (job.state == JobState::Stopping || is_at_its_limit ||
      (attempt.recall && attempt.recall->at <= state.now))
    return;
  state.record(job, "stopping", message);
  attempt.recall = {.at = state.now, .cause = cause, .message = std::move(message)};
  stop_attempt(state, job);
}

void recall_all(State& state, const LiveNode& node, Cause cause, const std::string& message) {
  for (const auto& [attempt, job] : node.attempts) recall(state, state.jobs.at(job), cause, message);
}

const Recall* due_recall(const Attempt& attempt, Time now) {
  return attempt.recall && attempt.recall->at <= now ? &*attempt.recall : nullptr;
}

}  // namespace weir::control
