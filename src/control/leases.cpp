#include "control/leases.hpp"

#include "control/attempts.hpp"
#include "control/books.hpp"
#include "control/budgets.hpp"
#include "control/jobs.hpp"
#include "control/recalls.hpp"
#include "model/text.hpp"

namespace weir::control {
namespace {

constexpr Duration kUsualNotice = 10min;
/// An extension that came later might not reach the nodes in time.
constexpr Duration kTimeToExtend = 1s;
constexpr std::string_view kExtendedBy = "extended by ";

bool is_lease(const Job& job) {
  return job.spec().type == JobType::Lease;
}

/// When its nodes begin to end an attempt that has started.
std::optional<Time> end_of(const Job& job) {
  const std::optional<Time> began = job.attempts.back().started_at();
  return began ? Timeout{time_until_warning(job)}.from(*began) : std::nullopt;
}

Result<> check_timely(const State& state, const Job& job) {
  const Attempt& attempt = job.attempts.back();
  if (job.state == JobState::Stopping || end_of(job).value_or(Time::max()) <= state.now + kTimeToExtend)
    return fail(ErrorCode::Conflict, "job {} is ending already", job.id);
  if (attempt.recall)
    return fail(ErrorCode::Conflict, "job {} cannot run past {}: {}", job.id, attempt.recall->at,
                attempt.recall->message);
  for (const Rank& rank : attempt.ranks) {
    if (!rank.ended_at && !state.nodes.at(rank.node).connection) {
      return fail(ErrorCode::Conflict,
                  "node {} is unreachable, and would end job {} at the old time; try again", rank.node_name,
                  job.id);
    }
  }
  return {};
}

/// A job that cannot be preempted passes a reservation only because it will end in time.
Result<> check_unreserved(const State& state, const Job& job) {
  if (job.spec().preemptible) return {};
  const Attempt& attempt = job.attempts.back();
  for (const auto& [holder, seniority] : state.scheduler.board().queue.seniors()) {
    const auto is_reserved = [&](const Rank& rank) {
      return std::ranges::count(seniority.nodes, rank.node) > 0;
    };
    const bool was_waiting = state.jobs.at(holder).submission->submitted_at <= attempt.assigned_at;
    if (!was_waiting || holder == job.id || std::ranges::none_of(attempt.ranks, is_reserved)) continue;
    return fail(
        ErrorCode::Conflict,
        "job {} waits for these GPUs, and job {} got them only because it would end first; queue a new one",
        holder, job.id);
  }
  return {};
}

/// `job` has its new limit.
Result<> check_affordable(const State& state, const Job& job) {
  const Attempt& attempt = job.attempts.back();
  if (attempt.basis != Basis::Cash) return {};
  const Time ends_at = attempt.assigned_at + job.spec().limit().value() + attempt.grace;
  Money cost = job.cash_spent();
  for (const Rank& rank : attempt.ranks) {
    if (rank.ended_at) continue;
    const Node& node = state.nodes.at(rank.node).stored;
    const Offer& offer = node.launch.value().offer;
    if (offer.closes_at.value_or(Time::max()) < ends_at)
      return fail(ErrorCode::Conflict, "the reservation of node {} ends at {}", node.name,
                  offer.closes_at.value());
    cost += cost_of(share_of(offer.price_per_hour(), node.shape(), rank.claim), ends_at - rank.charged_until);
  }
  if (const auto& most = job.spec().max_cost; most && cost > *most)
    return fail(ErrorCode::Conflict, "job {} would then cost {}, and its maxCost is {}", job.id, cost, *most);
  const std::string& workspace = job.spec().workspace;
  if (budget_of(state, workspace) != nullptr &&
      account_of_workspace(state, workspace).left_after({}) < Money())
    return fail(ErrorCode::Conflict, "the budget of workspace {} cannot pay for that much longer", workspace);
  return {};
}

Result<> extend_attempt(State& state, Job& job, std::shared_ptr<const Submission> longer, Duration by) {
  WEIR_TRY(check_timely(state, job));
  WEIR_TRY(check_unreserved(state, job));
  const Job before = job;
  job.submission = std::move(longer);
  for (Rank& rank : job.attempts.back().ranks) {
    if (rank.must_end_by && !rank.ended_at) *rank.must_end_by += by;
  }
  // A budget's account is drawn up from the state, so the extension is tried there.
  if (Result<> affordable = check_affordable(state, job); !affordable) {
    job = before;
    return affordable;
  }
  job.attempts.back().warning.clear();
  state.save(job);
  for (const Rank& rank : job.attempts.back().ranks) {
    if (!rank.ended_at) resend_extension(state, job, rank.id);
  }
  watch_lease(state, job);
  return {};
}

}  // namespace

void watch_lease(State& state, const Job& job) {
  const std::optional<Time> end = is_lease(job) ? end_of(job) : std::nullopt;
  if (end) state.reminders.set(job.id, *end - std::min(kUsualNotice, job.spec().limit().value() / 2));
}

void remind_leases(State& state) {
  while (const auto id = state.reminders.pop_due(state.now)) {
    Job& job = state.jobs.at(*id);
    const Time end = end_of(job).value();
    const std::string start = fmt::format("lease {} ends at {}", *id, end);
    if (job.state == JobState::Stopping || end <= state.now || job.attempts.back().warning.starts_with(start))
      continue;
    announce(state, job,
             fmt::format("{}, in {}; `weir extend {} 1h` keeps it longer", start,
                         std::chrono::ceil<std::chrono::seconds>(end - state.now) + 0ms, *id));
  }
}

void settle_lease(State& state, Job& job) {
  state.reminders.set(job.id, std::nullopt);
  if (!is_lease(job)) return;
  Attempt& attempt = job.attempts.back();
  if (attempt.cause == Cause::TimeLimit) {
    attempt.cause = Cause::LeaseExpired;
    attempt.message = fmt::format("lease expired after {}", job.spec().limit().value());
  } else if (const Recall* recall = due_recall(attempt, state.now);
             recall != nullptr && attempt.cause != Cause::Cancelled) {
    attempt.cause = recall->cause;
    attempt.message = recall->message;
  }
  // It is the code of the process that stood in for a command.
  attempt.exit_code.reset();
}

Result<> release_lease(State& state, std::string_view actor, JobId id) {
  const auto jobs = jobs_under(state, id);
  if (jobs.empty()) return {};
  Job& job = jobs.front().second;
  if (!is_lease(job))
    return fail(ErrorCode::Invalid, "job {0} is not a lease; `weir cancel {0}` stops it", id);
  if (job.state == JobState::Queued || job.state == JobState::Stopping) {
    // One that is being stopped for another reason would otherwise return to the queue.
    if (job.state == JobState::Queued ||
        job.attempts.back().recall.value_or(Recall{}).cause != Cause::Released)
      cancel(state, actor, id);
    return {};
  }
  recall(state, job, Cause::Released, fmt::format("released by {}", actor));
  return {};
}

Result<> extend(State& state, std::string_view actor, JobId id, Duration by) {
  const auto jobs = jobs_under(state, id);
  if (jobs.empty()) return fail(ErrorCode::Conflict, "job {} has finished, and cannot be extended", id);
  Job& job = jobs.front().second;
  const std::optional<Duration> limit = job.spec().limit();
  if (job.id.index) return fail(ErrorCode::Invalid, "an array cannot be extended");
  if (!limit) return fail(ErrorCode::Invalid, "job {} has no time limit", id);
  if (job.is_handed_over())
    return fail(ErrorCode::Conflict, "job {} is with its engine, where Weir cannot move its time limit", id);
  if (by <= 0ms) return fail_at("by", "must be more than 0");

  auto longer = std::make_shared<Submission>(*job.submission);
  longer->spec.time_limit = WEIR_TRY(parse<Timeout>(to_text(*limit + by)));
  longer->origins["timeLimit"] = fmt::format("{}{}", kExtendedBy, actor);
  ++longer->version;
  WEIR_TRY(check_time_limit(state.configuration, longer->spec));
  if (job.has_current_attempt()) WEIR_TRY(extend_attempt(state, job, longer, by));
  replace_submission(state, longer);
  state.record(job, "extended", fmt::format("by {}, to {}", by, *limit + by), std::string(actor));
  return {};
}

void resend_extension(State& state, const Job& job, AttemptId rank) {
  const auto origin = job.submission->origins.find("timeLimit");
  if (origin == job.submission->origins.end() || !origin->second.starts_with(kExtendedBy)) return;
  // Its nodes were told of an end that comes before any limit.
  if (job.attempts.back().recall) return;
  state.tell(effect::Extend{.connection = state.nodes.at(job.rank(rank).node).connection.value(),
                            .message = {.attempt = rank, .warn_after = time_until_warning(job).value()}});
}

}  // namespace weir::control
