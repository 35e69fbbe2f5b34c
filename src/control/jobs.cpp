#include "control/jobs.hpp"

#include "control/admission.hpp"
#include "control/attempts.hpp"
#include "control/budgets.hpp"
#include "control/engine_funding.hpp"
#include "control/handovers.hpp"
#include "control/leases.hpp"
#include "control/recalls.hpp"
#include "control/services.hpp"
#include "control/waiting.hpp"
#include "model/text.hpp"

namespace weir::control {
namespace {

void set_terms(State& state, LiveSubmission& live, const Submission& submission) {
  live.terms = state.terms.share(terms_of(submission));
  live.owned_terms.reset();
}

/// Takes up a job that is new or comes from the store, without yet telling the scheduler.
const Job& admit(State& state, Job job) {
  const JobId id = job.id;
  LiveSubmission& submission = state.submissions[id.submission];
  if (submission.unfinished++ == 0) {
    set_terms(state, submission, *job.submission);
    if (const auto& replica = job.submission->replica) {
      state.services[replica->service].replicas[id];
    } else {
      ++state.requests[job.spec().workspace];
    }
    for (const JobId dependency : job.spec().after_ok)
      state.dependents.emplace(dependency.submission, id.submission);
  }
  state.scheduler.note(*submission.terms);
  return state.jobs.emplace_hint(state.jobs.end(), id, std::move(job))->second;
}

/// Whether `other` waits, and has not run since `attempt` was assigned.
bool still_waits(const State& state, JobId other, const Attempt& attempt) {
  const auto found = state.jobs.find(other);
  if (found == state.jobs.end() || found->second.state != JobState::Queued || found->second.hold)
    return false;
  const std::vector<Attempt>& attempts = found->second.attempts;
  return attempts.empty() || attempts.back().ranks.front().id < attempt.ranks.front().id;
}

void restore_attempt(State& state, const Job& job) {
  const Attempt& attempt = job.attempts.back();
  schedule::Tenancy tenancy{.ticket = ticket_of(state, job), .since = attempt.assigned_at};
  for (const Rank& rank : attempt.ranks) {
    LiveNode* node = node_of(state, rank);
    if (rank.ended_at || node == nullptr) continue;
    node->attempts.emplace(rank.id, job.id);
    node->used += rank.claim;
    if (!attempt.handover)
      tenancy.seats.push_back({.node = rank.node, .claim = rank.claim, .gpus = rank.gpus});
  }
  if (attempt.handover) {
    tenancy.in_engine = attempt.gpus();
    track_handover(state, job);
  }
  for (const JobId passed : attempt.passed) {
    if (!still_waits(state, passed, attempt)) continue;
    tenancy.passed.push_back(passed);
    state.scheduler.promote(passed);
  }
  if (attempt.preemption && still_waits(state, attempt.preemption->by, attempt))
    state.scheduler.promote(attempt.preemption->by);
  state.scheduler.restore(std::move(tenancy));
  watch_slices(state, job, state.now);
  watch_lease(state, job);
  // Its nodes may hear of it only when they have reconnected.
  if (job.state == JobState::Stopping) state.scheduler.expect_gone(job.id, state.now + attempt.grace);
}

std::string summary(const JobSpec& before, const JobSpec& after) {
  std::vector<std::string> changes;
  if (before.priority != after.priority)
    changes.push_back(fmt::format("priority {}", after.priority.value_or(kDefaultPriority)));
  if (before.pool != after.pool) changes.push_back("pool " + after.pool);
  if (before.display_name != after.display_name) changes.push_back("name " + in_quotes(after.display_name));
  if (before.burst_after != after.burst_after)
    changes.push_back(fmt::format("burstAfter {}", after.burst_after.value_or(Timeout{})));
  if (before.max_cost != after.max_cost)
    changes.push_back(fmt::format("maxCost {}", after.max_cost.value_or(Money())));
  return join(changes, ", ");
}

JobState final_state(Cause cause) {
  if (cause == Cause::Completed || cause == Cause::LeaseExpired || cause == Cause::Released)
    return JobState::Succeeded;
  return cause == Cause::Cancelled || cause == Cause::DependencyFailed ? JobState::Cancelled
                                                                       : JobState::Failed;
}

}  // namespace

SubmissionId accept(State& state, std::string_view user, JobRequest request) {
  if (request.earlier) return request.earlier->id;
  const auto submission = std::make_shared<const Submission>(Submission{
      .id = {++state.counters.submission},
      .user = std::string(user),
      .submitted_at = state.now,
      .spec = std::move(request.spec),
      .description = std::move(request.metadata.description),
      .labels = std::move(request.metadata.labels),
      .annotations = std::move(request.metadata.annotations),
      .origins = std::move(request.origins),
      .sealed_environment = request.sealed_environment.empty()
                                ? nullptr
                                : state.sealed_environments.share(std::move(request.sealed_environment)),
      .replica = std::move(request.replica)});
  state.journal.changes.submissions.push_back(submission);
  state.forecasts.note_news(submission->id);

  const JobSpec& spec = submission->spec;
  const Job whole{.id = {.submission = submission->id}, .submission = submission};
  const auto add = [&](std::optional<int> index) {
    Job job = whole;
    job.id.index = index;
    state.save(job);
    offer(state, admit(state, std::move(job)));
  };
  if (spec.array) {
    std::ranges::for_each(spec.array->indexes(), add);
  } else {
    add(std::nullopt);
  }
  state.record(whole, "submitted",
               fmt::format("to pool {}, for {}{}", spec.pool, summary(spec.request()),
                           spec.array ? ", as the array " + to_text(*spec.array) : ""),
               submission->user);
  return submission->id;
}

void restore(State& state, std::vector<Job> jobs) {
  for (Job& job : jobs) admit(state, std::move(job));
  for (const auto& [id, job] : state.jobs)
    job.state == JobState::Queued ? offer(state, job) : restore_attempt(state, job);
}

Result<> update(State& state, std::string_view actor, JobId id, const JobUpdate& update) {
  const auto jobs = jobs_under(state, id);
  if (jobs.empty()) return fail(ErrorCode::Conflict, "job {} has finished, and cannot be changed", id);
  if (const auto& replica = jobs.front().second.submission->replica)
    return fail(ErrorCode::Invalid, "job {} is a replica; change the service {}", id, replica->service);
  if (id.index)
    return fail(ErrorCode::Invalid, "the elements of an array change together; name the array, {}",
                id.submission);
  const std::shared_ptr<const Submission> before = jobs.front().second.submission;
  Submission changed = WEIR_TRY(updated(state, actor, *before, update));
  if (changed.spec == before->spec) return {};
  const auto has_attempt = [](const auto& each) { return each.second.has_current_attempt(); };
  const auto waits_in_engine = [](const auto& each) { return each.second.waits_in_engine(); };
  if ((changed.spec.pool != before->spec.pool || changed.spec.max_cost != before->spec.max_cost) &&
      std::ranges::any_of(jobs, waits_in_engine))
    return fail(ErrorCode::Conflict, "job {0} waits inside its engine; `weir hold {0}` takes it back first",
                id);
  if (changed.spec.pool != before->spec.pool && std::ranges::any_of(jobs, has_attempt))
    return fail(ErrorCode::Conflict, "job {} has started, so it stays in pool {}", id, before->spec.pool);
  if (changed.spec.max_cost != before->spec.max_cost && std::ranges::any_of(jobs, has_attempt))
    return fail(ErrorCode::Conflict, "job {} has started, so it keeps its maxCost", id);

  ++changed.version;
  const auto submission = std::make_shared<const Submission>(std::move(changed));
  replace_submission(state, submission);
  state.record(Job{.id = id, .submission = submission}, "updated", summary(before->spec, submission->spec),
               std::string(actor));
  return {};
}

void replace_submission(State& state, const std::shared_ptr<const Submission>& submission) {
  const auto jobs = jobs_under(state, {.submission = submission->id});
  LiveSubmission& live = state.submissions.at(submission->id);
  set_terms(state, live, *submission);
  for (auto& [each, job] : jobs) withdraw_application(state, job);
  for (auto& [each, job] : jobs) {
    job.submission = submission;
    // It is handed over again as it now is.
    withdraw_from_engine(state, job);
    const bool is_offered = job.state == JobState::Queued && current_terms(state, each);
    state.scheduler.amend(each, is_offered ? apply_to_rent(state, job) : live.terms);
  }
  state.journal.changes.submissions.push_back(submission);
  state.forecasts.note_news(submission->id);
  state.wants_pass = true;
}

void cancel(State& state, std::string_view actor, JobId id) {
  std::vector<Job*> affected;
  for (auto& [each, job] : jobs_under(state, id)) {
    if (job.cancelled_by.empty()) affected.push_back(&job);
  }
  for (Job* job : affected) {
    job->cancelled_by = actor;
    if (job->state == JobState::Queued) {
      conclude(
          state, *job,
          {.at = state.now, .cause = Cause::Cancelled, .message = fmt::format("cancelled by {}", actor)});
      continue;
    }
    state.save(*job);
    state.record(*job, "stopping", "it is cancelled, and its processes are being stopped", job->cancelled_by);
    stop_attempt(state, *job);
  }
}

void interrupt(State& state, JobId id, std::string why) {
  const auto found = state.jobs.find(id);
  if (found != state.jobs.end() && found->second.has_current_attempt())
    recall(state, found->second, Cause::Interrupted, std::move(why));
}

void fail_without_account(State& state, Job& job) {
  conclude(state, job,
           {.at = state.now,
            .cause = Cause::StartFailed,
            .message = fmt::format("user {} no longer has a Unix account", job.submission->user)});
}

const std::string& account_of(const State& state, const Job& job) {
  return state.configuration.users.at(job.submission->user).spec.unix_account;
}

void fail_jobs_without_account(State& state, std::string_view user) {
  if (!state.configuration.users.find(user)->second.spec.unix_account.empty()) return;
  std::vector<Job*> waiting;
  for (auto& [id, job] : state.jobs) {
    if (job.state == JobState::Queued && job.submission->user == user) waiting.push_back(&job);
  }
  for (Job* job : waiting) fail_without_account(state, *job);
}

void conclude(State& state, Job& job, Conclusion conclusion) {
  state.scheduler.withdraw(job.id);
  withdraw_application(state, job);
  state.backoffs.set(job.id, std::nullopt);
  job.hold.reset();
  job.state = final_state(conclusion.cause);
  state.record(job, to_text(job.state), conclusion.message,
               job.state == JobState::Cancelled ? job.cancelled_by : "");
  job.conclusion = std::move(conclusion);

  const JobId id = job.id;
  const bool has_succeeded = job.state == JobState::Succeeded;
  if (--state.submissions.at(id.submission).unfinished == 0) {
    state.submissions.erase(id.submission);
    if (job.submission->replica) {
      note_replica_end(state, job);
    } else {
      --state.requests.at(job.spec().workspace);
    }
    for (const JobId dependency : job.spec().after_ok)
      state.dependents.erase({dependency.submission, id.submission});
    state.journal.changes.finished_submissions.push_back(id.submission);
  }
  state.journal.jobs.erase(id);
  state.journal.changes.jobs.push_back(std::move(job));
  state.jobs.erase(id);
  tell_dependents(state, id, has_succeeded);
  state.wants_pass = true;
}

}  // namespace weir::control
