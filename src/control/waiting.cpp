#include "control/waiting.hpp"

#include "control/admission.hpp"
#include "control/handovers.hpp"
#include "control/jobs.hpp"
#include "model/text.hpp"

namespace weir::control {
namespace {

constexpr int kFailedStartsBeforeHold = 3;

int failed_starts_in_a_row(const Job& job) {
  const auto is_other = [](const Attempt& attempt) { return attempt.cause != Cause::StartFailed; };
  return static_cast<int>(std::ranges::find_if(job.attempts.rbegin(), job.attempts.rend(), is_other) -
                          job.attempts.rbegin());
}

std::optional<Time> backs_off_until(const State& state, const Job& job) {
  const int failures = failed_starts_in_a_row(job);
  if (failures == 0) return std::nullopt;
  const Time until = job.attempts.back().ended_at.value_or(state.now) + backoff(failures, 1s, 1min);
  return until > state.now ? std::optional(until) : std::nullopt;
}

std::vector<std::string> unfinished_dependencies(const State& state, const JobSpec& spec) {
  std::vector<std::string> ids;
  for (const JobId id : spec.after_ok) {
    if (!jobs_under(state, id).empty()) ids.push_back(to_text(id));
  }
  return ids;
}

std::vector<Job*> waiting_under(State& state, JobId id) {
  std::vector<Job*> waiting;
  for (auto& [each, job] : jobs_under(state, id)) {
    if (job.state == JobState::Queued) waiting.push_back(&job);
  }
  return waiting;
}

/// The job, or all that is left of an array, if any of that waits or is held.
Result<std::vector<Job*>> require_waiting(State& state, JobId id) {
  const auto waits = [](const auto& each) { return each.second.hold || each.second.is_waiting(); };
  if (std::ranges::none_of(jobs_under(state, id), waits))
    return fail(ErrorCode::Conflict, "job {} is not waiting; only a job in the queue can be held or let go",
                id);
  std::vector<Job*> jobs;
  for (auto& [each, job] : jobs_under(state, id)) jobs.push_back(&job);
  return jobs;
}

}  // namespace

schedule::Terms terms_of(const Submission& submission) {
  const JobSpec& spec = submission.spec;
  schedule::Terms terms{.pool = spec.pool,
                        .workspace = spec.workspace,
                        .user = submission.user,
                        .priority = spec.priority.value_or(kDefaultPriority),
                        .request = spec.request(),
                        .preemptible = spec.preemptible,
                        .time_limit = spec.limit(),
                        .grace = spec.grace,
                        .may_preempt = spec.may_preempt};
  if (const auto limit = spec.array ? spec.array->limit() : std::nullopt)
    terms.array = {.array = submission.id, .limit = *limit};
  return terms;
}

schedule::Ticket ticket_of(const State& state, const Job& job) {
  schedule::Ticket ticket{.job = job.id, .terms = state.submissions.at(job.id.submission).terms};
  // Each replica is a new job. If that earned it a time slice, a service's would evict each other for ever.
  ticket.has_run = job.submission->replica.has_value();
  for (const Attempt& attempt : job.attempts) {
    if (!attempt.ended_at) break;
    ticket.has_run |= attempt.started_at().has_value();
    ticket.set_back += attempt.assigned_at - ticket.preempted_at.value_or(attempt.assigned_at);
    ticket.preempted_at = attempt.cause == Cause::Preempted ? attempt.ended_at : std::nullopt;
    ticket.slices += attempt.preemption && attempt.preemption->ground == Ground::TimeSlice ? 1 : 0;
  }
  return ticket;
}

void offer(State& state, const Job& job) {
  state.backoffs.set(job.id, backs_off_until(state, job));
  if (why_kept_back(state, job)) return;
  schedule::Ticket ticket = ticket_of(state, job);
  ticket.terms = apply_to_rent(state, job);
  state.scheduler.enqueue(std::move(ticket));
  state.wants_pass = true;
}

std::optional<Wait> why_kept_back(const State& state, const Job& job) {
  if (job.hold) {
    return Wait{.reason = WaitReason::Held,
                .message = fmt::format("{}; `weir unhold {}` lets it go", *job.hold, job.id)};
  }
  if (const auto until = backs_off_until(state, job)) {
    return Wait{.reason = WaitReason::BackingOff,
                .message = fmt::format("its last start failed ({}), and it is tried again at {}",
                                       job.attempts.back().message, *until)};
  }
  if (const auto ids = unfinished_dependencies(state, job.spec()); !ids.empty()) {
    return Wait{.reason = WaitReason::Dependency,
                .message = fmt::format("it runs when {} {} {} succeeded", ids.size() == 1 ? "job" : "jobs",
                                       join_some(ids), ids.size() == 1 ? "has" : "have")};
  }
  return std::nullopt;
}

void requeue(State& state, Job& job) {
  job.state = JobState::Queued;
  state.save(job);
  if (const int failures = failed_starts_in_a_row(job);
      failures > 0 && failures % kFailedStartsBeforeHold == 0) {
    job.hold = fmt::format("held after {} failed starts in a row: {}", failures, job.attempts.back().message);
    state.record(job, "held", *job.hold);
  }
  offer(state, job);
  if (account_of(state, job).empty()) fail_without_account(state, job);
}

Result<> hold(State& state, std::string_view actor, JobId id, std::string_view reason) {
  constexpr std::size_t kLongestReason = 1024;
  WEIR_TRY(check_text(reason, kLongestReason, "reason"));
  std::vector<Job*> jobs = WEIR_TRY(require_waiting(state, id));
  std::erase_if(jobs, [](const Job* job) { return job->hold.has_value(); });
  for (Job* job : jobs) {
    job->hold = fmt::format("held by {}{}{}", actor, reason.empty() ? "" : ": ", printable(reason));
    state.scheduler.withdraw(job->id);
    withdraw_application(state, *job);
    withdraw_from_engine(state, *job);
    state.save(*job);
  }
  if (jobs.empty()) return {};
  state.record(Job{.id = id, .submission = jobs.front()->submission}, "held", std::string(reason),
               std::string(actor));
  state.wants_pass = true;
  return {};
}

Result<> unhold(State& state, std::string_view actor, JobId id) {
  std::vector<Job*> jobs = WEIR_TRY(require_waiting(state, id));
  std::erase_if(jobs, [](const Job* job) { return !job->hold; });
  for (Job* job : jobs) {
    job->hold.reset();
    if (job->state == JobState::Queued) offer(state, *job);
    state.save(*job);
  }
  if (!jobs.empty())
    state.record(Job{.id = id, .submission = jobs.front()->submission}, "unheld", "", std::string(actor));
  return {};
}

void tell_dependents(State& state, JobId id, bool has_succeeded) {
  auto link = state.dependents.lower_bound({id.submission, SubmissionId{}});
  for (; link != state.dependents.end() && link->first == id.submission; ++link) {
    const JobId dependent{.submission = link->second};
    const JobSpec& spec = jobs_under(state, dependent).front().second.spec();
    const auto names_it = [&](JobId named) {
      return named == id || named == JobId{.submission = id.submission};
    };
    if (std::ranges::none_of(spec.after_ok, names_it)) continue;
    if (!has_succeeded) {
      state.doomed.try_emplace(link->second, id);
      continue;
    }
    const auto is_finished = [&](JobId named) { return jobs_under(state, named).empty(); };
    if (!std::ranges::all_of(spec.after_ok, is_finished)) continue;
    for (const Job* job : waiting_under(state, dependent)) offer(state, *job);
  }
}

void tend_waiting(State& state) {
  while (!state.doomed.empty()) {
    const auto [submission, culprit] = *state.doomed.begin();
    for (Job* job : waiting_under(state, {.submission = submission})) {
      conclude(state, *job,
               {.at = state.now,
                .cause = Cause::DependencyFailed,
                .message = fmt::format("cancelled, since job {} did not succeed", culprit)});
    }
    state.doomed.erase(submission);
  }
  while (const auto id = state.backoffs.pop_due(state.now)) offer(state, state.jobs.at(*id));
}

}  // namespace weir::control
