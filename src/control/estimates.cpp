#include "control/estimates.hpp"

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
  if (forecasts.is_under_way || (board.queue.empty() && board.cluster.promised().empty()))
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
  forecasts.estimates = std::move(estimates);
  forecasts.newest_known = forecasts.newest_under_way;
}

Estimate estimate_of(const State& state, const Job& job) {
  if (const auto wait = why_kept_back(state, job))
    return {.note = "it is not in line to start: " + wait->message};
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
  if (job.state != JobState::Queued || why_kept_back(state, job)) return inquiry;

  schedule::Question& question =
      inquiry.question.emplace(state.scheduler.situation(schedule::kMostForecastSteps, job.id),
                               ticket_of(state, job), schedule::verdict_on(state.scheduler.board(), job.id));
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
  Estimate estimate = schedule::forecast(inquiry.question->situation, explanation.job);
  estimate.overtaken_by = inquiry.overtaken_by;
  explanation.estimated_start = estimate.start;
  explanation.estimate_note = estimate.full_note();
  explanation.holders = schedule::holders_for(*inquiry.question);
  explanation.remedies = schedule::remedies_for(*std::move(inquiry.question), estimate);
  return explanation;
}

}  // namespace weir::control
