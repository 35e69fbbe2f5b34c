#include "control/estimates.hpp"

#include "control/admission.hpp"
#include "control/choices.hpp"
#include "control/engine_fit.hpp"
#include "control/jobs.hpp"
#include "control/views.hpp"
#include "control/waiting.hpp"
#include "schedule/forecast.hpp"

namespace weir::control {
namespace {

/// Taking a situation holds up the owning thread for about a microsecond a job, so this keeps it to 1%.
constexpr int kJobsPerMillisecond = 10;
constexpr Duration kShortestInterval = 200ms;
/// Estimates that rest on users' history age even if nothing happens.
constexpr Duration kLongestInterval = 1min;
constexpr Duration kDelayWorthTelling = 1s;
constexpr int kMostDelayEvents = 20;
constexpr std::string_view kUpToEngine = "its pool's engine decides when it starts";

int priority_of(const Job& job) {
  return job.spec().priority.value_or(kDefaultPriority);
}

/// For each pool, the job with the largest priority among those that were new or changed, and when it starts.
ByName<std::pair<const Job*, Time>> overtakers(const State& state, const Estimates& estimates) {
  ByName<std::pair<const Job*, Time>> found;
  for (const SubmissionId id : state.forecasts.news_under_way) {
    const auto jobs = jobs_under(state, {.submission = id});
    if (jobs.empty()) continue;
    const Job& job = jobs.front().second;
    const auto estimate = estimates.find(job.id);
    Time start = job.state == JobState::Queued ? Time::max() : Time::min();
    if (estimate != estimates.end()) start = estimate->second.start.value_or(start);
    if (start == Time::max()) continue;
    auto& [ahead, at] = found[job.spec().pool];
    if (ahead != nullptr && priority_of(job) <= priority_of(*ahead)) continue;
    ahead = &job;
    at = start;
  }
  return found;
}

}  // namespace

std::optional<Time> next_forecast_at(const State& state) {
  const Forecasts& forecasts = state.forecasts;
  const schedule::Board& board = state.scheduler.board();
  if (state.pause || forecasts.is_under_way || (board.queue.empty() && board.cluster.promised().empty()))
    return std::nullopt;
  const Duration interval = kShortestInterval + Duration(std::ssize(state.jobs) / kJobsPerMillisecond);
  return forecasts.taken_at + (forecasts.is_stale ? interval : std::max(interval, kLongestInterval));
}

std::optional<schedule::Situation> take_situation(State& state) {
  if (next_forecast_at(state).value_or(Time::max()) > state.now) return std::nullopt;
  Forecasts& forecasts = state.forecasts;
  forecasts.is_under_way = true;
  forecasts.is_stale = false;
  forecasts.taken_at = state.now;
  forecasts.news_under_way = std::exchange(forecasts.news, {});
  forecasts.newest_under_way = {state.counters.submission};
  return state.scheduler.situation(schedule::kMostForecastSteps);
}

Estimates forecast(const schedule::Situation& situation) {
  return schedule::forecast(situation);
}

void adopt(State& state, Estimates estimates) {
  Forecasts& forecasts = state.forecasts;
  // It was asked for by a controller that has since been replaced.
  if (!std::exchange(forecasts.is_under_way, false)) return;
  const auto ahead_in = overtakers(state, estimates);
  int events = 0;
  for (const auto& [id, before] : forecasts.estimates) {
    const auto now = estimates.find(id);
    const auto job = state.jobs.find(id);
    if (now == estimates.end() || job == state.jobs.end() || !before.start) continue;
    Estimate& estimate = now->second;
    estimate.overtaken_by = before.overtaken_by;
    const Time start = estimate.start.value_or(Time::max());
    const auto overtaker = ahead_in.find(job->second.spec().pool);
    if (start < *before.start + kDelayWorthTelling || overtaker == ahead_in.end()) continue;
    const auto& [ahead, ahead_at] = overtaker->second;
    if (ahead->id.submission == id.submission || ahead_at > start ||
        priority_of(*ahead) < priority_of(job->second))
      continue;
    estimate.overtaken_by = ahead->id;
    // Under fairShare equals overtake each other all day, and that is no event.
    if (priority_of(*ahead) == priority_of(job->second) || ++events > kMostDelayEvents) continue;
    state.record(
        job->second, "delayed",
        fmt::format("no longer expected to start at {}, since job {} has gone ahead with priority {}",
                    *before.start, ahead->id, priority_of(*ahead)));
  }
  burst_by_estimates(state, estimates);
  forecasts.estimates = std::move(estimates);
  forecasts.newest_known = forecasts.newest_under_way;
}

Estimate estimate_of(const State& state, const Job& job) {
  if (const auto wait = why_kept_back(state, job))
    return {.note = "it is not in line to start: " + wait->message};
  if (state.engines.contains(job.spec().pool)) return {.note = std::string(kUpToEngine)};
  if (const auto ready_at = nodes_ready_at(state, job.id))
    return {.start = ready_at, .note = "if its new nodes boot as fast as their group's have so far"};
  const Forecasts& forecasts = state.forecasts;
  const auto found = forecasts.estimates.find(job.id);
  if (found != forecasts.estimates.end()) return found->second;
  const bool was_left_out =
      job.id.submission <= forecasts.newest_known && !forecasts.is_stale && !forecasts.is_under_way;
  return was_left_out ? schedule::beyond_horizon() : Estimate{.note = "it is being worked out"};
}

Inquiry inquire(const State& state, const Job& job) {
  const JobStatus status = present(snapshot(state, job)).status;
  Inquiry inquiry{.explanation = {.job = job.id,
                                  .state = status.state,
                                  .reason = status.reason,
                                  .message = status.message,
                                  .estimate_note = status.estimate_note}};
  if (job.waits_in_engine()) inquiry.explanation.estimated_start = status.estimated_start;
  if (job.state != JobState::Queued || why_kept_back(state, job) || state.engines.contains(job.spec().pool))
    return inquiry;

  Explanation& explanation = inquiry.explanation;
  if (state.scheduler.board().shares.pools().at(job.spec().pool).policy.can_rent()) {
    RentOutlook outlook = rent_outlook(state, job);
    std::tie(explanation.rent, explanation.rents_at, explanation.rent_note) =
        std::tie(outlook.rent, outlook.rents_at, outlook.note);
  }
  if (nodes_ready_at(state, job.id)) explanation.estimated_start = status.estimated_start;

  schedule::Question& question =
      inquiry.question.emplace(state.scheduler.situation(schedule::kMostForecastSteps, job.id),
                               ticket_of(state, job), schedule::verdict_on(state.scheduler.board(), job.id));
  question.job.terms = current_terms(state, job.id);
  for (const auto& [name, pool] : state.configuration.pools) {
    if (name != job.spec().pool && check_against(state, state.configuration, job.spec(), pool))
      question.other_pools.push_back(name);
  }
  inquiry.overtaken_by = estimate_of(state, job).overtaken_by;
  return inquiry;
}

Explanation answer(Inquiry inquiry) {
  Explanation explanation = std::move(inquiry.explanation);
  if (!inquiry.question) return explanation;
  explanation.holders = schedule::holders_for(*inquiry.question);
  if (explanation.estimated_start) return explanation;
  Estimate estimate = schedule::forecast(inquiry.question->situation, explanation.job);
  estimate.overtaken_by = inquiry.overtaken_by;
  explanation.estimated_start = estimate.start;
  explanation.estimate_note = estimate.full_note();
  if (estimate.start && estimate.start <= explanation.rents_at) {
    explanation.rents_at.reset();
    explanation.rent_note =
        fmt::format("it should start within its burstAfter; `weir update {} --burst-after 0` rents now",
                    explanation.job.submission);
  }
  const bool lacks_money =
      explanation.reason == to_text(WaitReason::Budget) || explanation.reason == to_text(WaitReason::MaxCost);
  if (!estimate.start && lacks_money)
    explanation.estimate_note = "it starts when there is money for it, or an owned node";
  explanation.remedies = schedule::remedies_for(*std::move(inquiry.question), estimate);
  return explanation;
}

Result<Tender> tender(const State& state, std::string_view user, JobRequest request) {
  request.metadata.name.clear();
  request.spec.idempotency_key.clear();
  request.spec.array.reset();
  if (!request.spec.after_ok.empty())
    return fail_at("spec.afterOk", "a quote is for a job that could start now; leave this out");
  WEIR_TRY(resolve(state, state.configuration, user, request));
  const Submission submission{
      .id = {state.counters.submission + 1}, .user = std::string(user), .spec = std::move(request.spec)};
  const JobSpec& spec = submission.spec;
  RentOutlook outlook = rent_outlook(state, spec);
  Tender tender{.quote = {.pool = spec.pool,
                          .estimate_note = fmt::format("pool {} owns no node that could run it", spec.pool),
                          .rent = std::move(outlook.rent),
                          .rents_at = outlook.rents_at,
                          .rent_note = std::move(outlook.note)},
                .job = {.submission = submission.id}};
  if (!could_run_on_owned(state, spec)) return tender;
  if (const EngineSpec* engine = engine_of(state, spec.pool)) {
    tender.quote.estimate_note = kUpToEngine;
    if (const auto& price = engine->price_per_gpu_hour) {
      const Money hourly = price->part(devices_of(spec.request().most_gpus()), 1);
      tender.quote.estimate_note +=
          fmt::format(", and it is charged {} an hour there", in_cents({hourly, engine->currency}));
    }
    return tender;
  }
  tender.situation = state.scheduler.situation(schedule::kMostForecastSteps);
  tender.situation->waiting.push_back(
      {.job = tender.job, .terms = with_reach(terms_of(submission), Reach{})});
  return tender;
}

Quote answer(Tender tender) {
  Quote& quote = tender.quote;
  if (!tender.situation) return quote;
  const Time now = tender.situation->now;
  const Estimate estimate = schedule::forecast(*tender.situation, tender.job);
  quote.estimated_start = estimate.start;
  quote.estimate_note = estimate.start == now ? "an owned node has room" : estimate.note;
  if (!quote.rents_at || !estimate.start) return quote;
  if (estimate.start <= quote.rents_at) {
    quote.rents_at.reset();
    quote.rent_note =
        estimate.start == now
            ? "it would not need to"
            : "it would not, since it should start within its burstAfter; --burst-after 0 rents at once";
  } else if (quote.rents_at > now) {
    quote.rents_at = now;
    quote.rent_note = "it would rent at once, since it would wait for longer than its burstAfter";
  }
  return quote;
}

}  // namespace weir::control
