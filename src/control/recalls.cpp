#include "control/recalls.hpp"

#include "control/attempts.hpp"
#include "control/books.hpp"

namespace weir::control {
namespace {

/// For a start to arrive, and for processes to die and be reported.
constexpr Duration kLatency = 10s;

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
  Money per_hour;
  for (const Rank& rank : attempt.ranks) {
    const Node& node = state.nodes.at(rank.node).stored;
    const Offer& offer = node.launch.value().offer;
    per_hour += share_of(offer.price_per_hour(), node.shape(), rank.claim);
    if (!offer.closes_at) continue;
    must_end_within(*offer.closes_at - kLatency - state.now, Cause::Interrupted,
                    fmt::format("the reservation of the node {} is over", node.name));
  }
  const std::optional<Money>& most = job.spec().max_cost;
  constexpr Duration kAnyJobsLife = 10 * 365 * 24h;
  if (!most || cost_of(per_hour, kAnyJobsLife) <= *most - job.cash_spent()) return;
  const Duration affordable(scaled((*most - job.cash_spent()).units(), Duration(1h).count(),
                                   std::max<std::int64_t>(per_hour.units(), 1)));
  must_end_within(affordable, Cause::MaxCost, fmt::format("stopped for its maxCost of {}", *most));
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
