#include "control/engines.hpp"

#include "control/attempts.hpp"
#include "control/engine_funding.hpp"
#include "control/engine_orders.hpp"
#include "control/engine_reports.hpp"
#include "control/engine_views.hpp"
#include "control/handovers.hpp"
#include "control/managed_groups.hpp"
#include "control/services.hpp"
#include "model/text.hpp"

namespace weir::control {
namespace {

using engine::Wish;

constexpr Duration kShortestInterval = 100ms;
constexpr Duration kSurveyInterval = 30s;
/// Every call of a round has a timeout, so only a fault of Weir's own could use this up.
constexpr Duration kLongestRound = 1h;
constexpr std::size_t kLongestError = 1024;
/// So that the ledger and budgets keep up with a job that runs for weeks.
constexpr Duration kChargeInterval = 24h;

void record(State& state, const std::string& pool, std::string action, std::string message) {
  state.record({.action = std::move(action),
                .kind = std::string(PoolSpec::kKind),
                .name = pool,
                .message = std::move(message)});
}

Wish wish_for(const State& state, const Job& job, const LiveHandover& live) {
  const Attempt& attempt = job.attempts.back();
  if (job.state != JobState::Stopping) return attempt.handover->is_withdrawn ? Wish::Withdraw : Wish::Run;
  if (!live.is_warned) return Wish::Warn;
  return state.now < live.warned_at.value_or(state.now) + attempt.grace ? Wish::Await : Wish::Kill;
}

/// Does what the time calls for.
void watch(State& state, LiveEngine& engine, LiveHandover& live, Alarm& alarm) {
  Job& job = state.jobs.at(live.job);
  Attempt& attempt = job.attempts.back();
  if (attempt.recall && job.state != JobState::Stopping && alarm.due(attempt.recall->at))
    stop_attempt(state, job);
  const auto is_new = [&](Time time) { return alarm.due(time) && engine.answered_at < time; };
  if (live.is_warned && is_new(live.warned_at.value_or(state.now) + attempt.grace)) engine.has_news = true;
  if (live.submits.failures > 0 && is_new(live.submits.next_at)) engine.has_news = true;
  for (Rank& rank : attempt.ranks) {
    const bool is_charged = rank.started_at && !rank.ended_at && node_of(state, rank) == nullptr;
    if (is_charged && engine.is_ready() && engine.answered_at > rank.charged_until + kChargeInterval)
      charge_by_gpu(state, job, rank, engine.answered_at.value_or(state.now) - 1h);
  }
}

void add_entry(const State& state, LiveHandover& live, effect::ToEngine& effect) {
  const Job& job = state.jobs.at(live.job);
  const Attempt& attempt = job.attempts.back();
  engine::Entry& entry =
      effect.round.entries.emplace_back(engine::Entry{.attempt = attempt.ranks.front().id,
                                                      .ranks = static_cast<int>(attempt.ranks.size()),
                                                      .account = attempt.account,
                                                      .engine_id = attempt.handover->engine_id,
                                                      .wish = wish_for(state, job, live),
                                                      .signal = job.spec().signal,
                                                      .grace = attempt.grace,
                                                      .is_batch = job.spec().batch.has_value(),
                                                      .log_limit = attempt.log_limit});
  if (entry.wish == Wish::Warn) live.warned_at = state.now;
  const bool is_due = entry.engine_id.empty() && entry.wish == Wish::Run && live.submits.next_at <= state.now;
  if (is_due || job.submission->replica) entry.order = order_for(state, job);
  effect.jobs.emplace_back(job.id, entry.order ? sealed_for(state, job) : effect::Sealed{});
}

void ask(State& state, const Pool& pool, LiveEngine& live) {
  effect::ToEngine effect{.pool = pool.metadata.name, .settings = pool.spec.engine, .asked_at = state.now};
  for (auto& [id, handover] : live.handovers) add_entry(state, handover, effect);
  effect.round.wants_survey = !live.is_ready() || live.next_survey_at <= state.now;
  effect.round.leaving_instances = leaving_instances(state, pool);
  for (const auto& [name, service] : state.services) effect.round.services.push_back(name);
  state.journal.effects.engines.push_back(std::move(effect));
  live.asked_at = state.now;
  live.has_news = false;
}

Time next_round_at(const State& state, const EngineSpec& settings, const LiveEngine& live) {
  if (live.asked_at) return *live.asked_at + kLongestRound;
  if (live.calls.failures > 0) return live.calls.next_at;
  if (live.has_news || !live.answered_at) return state.now;
  if (live.handovers.empty())
    return std::max(live.next_survey_at, *live.answered_at + settings.poll_interval);
  // A round costs both sides about a millisecond for each entry, which should be a fifth of the time at most.
  const Duration least = kShortestInterval + Duration(5 * live.handovers.size());
  return *live.answered_at +
         std::min(std::max((*live.answered_at - live.stirred_at) / 4, least), settings.poll_interval);
}

void note_answer(State& state, const std::string& pool, LiveEngine& live, const engine::Reply& reply) {
  live.warning = printable(reply.warning.substr(0, kLongestError));
  if (reply.error.empty()) {
    if (live.calls.failures > 0) record(state, pool, "reached", "its engine answers again");
    live.calls = {};
    live.answered_at = state.now;
    return;
  }
  live.calls.error = printable(trim(reply.error).substr(0, kLongestError));
  live.calls.next_at = state.now + backoff(++live.calls.failures, 1s, 30s);
  live.has_news = true;
  if (live.calls.failures == 1) record(state, pool, "unreachable", live.calls.error);
}

}  // namespace

void configure_engines(State& state) {
  const ByName<Pool>& pools = state.configuration.pools;
  std::erase_if(state.engines, [&](const auto& each) {
    const auto pool = pools.find(each.first);
    const bool is_gone = pool == pools.end() || !pool->second.spec.engine;
    if (is_gone) state.journal.effects.engines.push_back({.pool = each.first});
    return is_gone;
  });
  for (const auto& [name, pool] : pools) {
    if (!pool.spec.engine) continue;
    LiveEngine& live = state.engines[name];
    if (std::exchange(live.settings, *pool.spec.engine) == *pool.spec.engine) continue;
    live.survey.reset();
    live.calls = {};
    live.has_news = true;
    // The answer to a round with the old settings would say nothing of the new ones.
    live.asked_at.reset();
  }
}

void tend_engines(State& state, Alarm& alarm) {
  for (auto& [name, live] : state.engines) {
    const Pool& pool = state.configuration.pools.at(name);
    size_groups(state, pool, alarm);
    if (!state.pause) hand_over(state, name);
    for (auto& [id, handover] : live.handovers) watch(state, live, handover, alarm);
    if (alarm.due(next_round_at(state, live.settings, live))) ask(state, pool, live);
  }
}

void give_up_on_engine(State& state, std::string_view actor, const std::string& pool) {
  const auto live = state.engines.find(pool);
  const auto is_wanted = [&](const auto& each) {
    return each.second.spec().pool == pool && each.second.cancelled_by.empty();
  };
  if (live == state.engines.end() || engine_trouble(live->second).empty() ||
      std::ranges::any_of(state.jobs, is_wanted))
    return;
  while (!live->second.handovers.empty()) {
    const auto& [id, handover] = *live->second.handovers.begin();
    Job& job = state.jobs.at(handover.job);
    take_report(
        state, job,
        {.attempt = id,
         .stage = job.attempts.back().handover->is_placed ? engine::Stage::Ended : engine::Stage::Withdrawn,
         .message = fmt::format("{} gave up on its engine, where it may still run", actor)});
  }
}

void observe(State& state, const observation::EngineReplied& replied) {
  const auto found = state.engines.find(replied.pool);
  if (found == state.engines.end() || found->second.asked_at != replied.asked_at) return;
  LiveEngine& live = found->second;
  const engine::Reply& reply = replied.reply;
  live.asked_at.reset();
  state.wants_pass = true;
  note_answer(state, replied.pool, live, reply);
  if (reply.survey) {
    adopt_survey(live, live.settings, *reply.survey);
    live.next_survey_at = state.now + kSurveyInterval;
  }
  for (const engine::Report& report : reply.reports) {
    const auto handover = live.handovers.find(report.attempt);
    if (handover == live.handovers.end()) continue;
    // One that was still waiting may have started just too late to be warned.
    handover->second.is_warned |=
        reply.error.empty() && handover->second.warned_at && report.stage > engine::Stage::Waiting;
    take_report(state, state.jobs.at(handover->second.job), report);
  }
  // After the reports, or a new node that has pods already would be taken for idle.
  if (reply.error.empty())
    note_members(state, state.configuration.pools.at(replied.pool), reply.cleared_instances);
}

void observe(State& state, const observation::EngineStirred& stirred) {
  if (const auto found = state.engines.find(stirred.pool); found != state.engines.end())
    found->second.has_news = state.wants_pass = true;
}

}  // namespace weir::control
