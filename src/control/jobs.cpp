#include "control/jobs.hpp"

#include "control/attempts.hpp"
#include "control/lookup.hpp"
#include "control/policies.hpp"
#include "model/text.hpp"
#include "schedule/feasibility.hpp"

namespace weir::control {
namespace {

/// They are all in memory, and all loaded at each start.
constexpr std::size_t kMostUnfinishedJobs = 1'000'000;

/// The store has not seen what was accepted since the last commit.
std::shared_ptr<const Submission> uncommitted_with_key(const State& state, std::string_view user,
                                                       std::string_view key) {
  const auto& fresh = state.journal.changes.submissions;
  const auto found = std::ranges::find_if(fresh, [&](const auto& submission) {
    return submission->user == user && submission->spec.idempotency_key == key;
  });
  return found == fresh.end() ? nullptr : *found;
}

Result<> check_reapplied(const JobRequest& request) {
  if (!request.earlier) {
    return fail_at("metadata.name",
                   "there is no job {}; Weir gives a job its name, so leave this out to submit one, and use "
                   "spec.displayName for a name of your own",
                   in_quotes(request.metadata.name));
  }
  const Submission& earlier = *request.earlier;
  JobSpec spec = request.spec;
  // Those who may not see a job's variables get it without them.
  if (spec.env.empty()) spec.env = earlier.spec.env;
  if (spec == earlier.spec && request.metadata.labels == earlier.labels &&
      request.metadata.description == earlier.description) {
    return {};
  }
  return fail_at("spec", "job {} cannot be changed; leave out metadata.name to submit a new one",
                 request.metadata.name);
}

Result<> check_repeated(JobSpec spec, const Submission& earlier) {
  // What Weir filled in or capped does not make it another request.
  if (spec.pool.empty()) spec.pool = earlier.spec.pool;
  if (spec.grace && earlier.spec.grace) spec.grace = std::min(spec.grace, earlier.spec.grace);

  if (spec == earlier.spec) return {};
  return fail(ErrorCode::Conflict,
              "the idempotency key {} already made job {}, from a different request; use a new key",
              in_quotes(spec.idempotency_key), earlier.id);
}

Result<> resolve_new(const State& state, const Configuration& configuration, std::string_view user,
                     JobSpec& spec) {
  const auto owner = configuration.users.find(user);
  if (owner == configuration.users.end() || owner->second.spec.unix_account.empty()) {
    return fail(
        ErrorCode::Forbidden,
        "user {} has no Unix account to run jobs as; an admin sets one in the user's spec.unixAccount", user);
  }
  const Workspace& workspace =
      *WEIR_TRY(find_named(configuration.workspaces, spec.workspace, "spec.workspace"));
  if (spec.pool.empty()) spec.pool = workspace.spec.default_pool;
  if (spec.pool.empty() && !configuration.pools.contains(kDefaultName)) {
    return fail_at("spec.pool",
                   "name a pool: the workspace {} has no defaultPool, and none is called default",
                   spec.workspace);
  }
  if (spec.pool.empty()) spec.pool = kDefaultName;
  const Pool& pool = *WEIR_TRY(find_named(configuration.pools, spec.pool, "spec.pool"));
  if (spec.grace) spec.grace = std::min(*spec.grace, pool.spec.scheduler.grace_period);
  return schedule::check_feasible(spec.demand(), declared_policy(configuration, pool), state.node_index);
}

void enqueue(State& state, const Job& job) {
  state.queue.push(job);
  count_attempt(state, job, 0);
}

void fail_without_account(State& state, Job& job) {
  conclude(state, job,
           {.at = state.now,
            .cause = Cause::StartFailed,
            .message = fmt::format("user {} no longer has a Unix account", job.submission->user)});
}

JobState final_state(Cause cause) {
  if (cause == Cause::Completed) return JobState::Succeeded;
  return cause == Cause::Cancelled ? JobState::Cancelled : JobState::Failed;
}

}  // namespace

Result<> resolve(const State& state, const Configuration& configuration, std::string_view user,
                 JobRequest& request) {
  if (!request.metadata.name.empty()) return check_reapplied(request);
  const std::string& key = request.spec.idempotency_key;
  if (!key.empty() && !request.earlier) request.earlier = uncommitted_with_key(state, user, key);
  if (request.earlier) return check_repeated(request.spec, *request.earlier);
  if (state.jobs.size() + request.spec.job_count() > kMostUnfinishedJobs) {
    return fail(ErrorCode::TooLarge,
                "at most {} jobs may be unfinished at once; wait for some, or cancel them",
                kMostUnfinishedJobs);
  }
  return resolve_new(state, configuration, user, request.spec);
}

SubmissionId accept(State& state, std::string_view user, JobRequest request) {
  if (request.earlier) return request.earlier->id;
  const auto submission = std::make_shared<const Submission>(
      Submission{.id = {++state.counters.submission},
                 .user = std::string(user),
                 .submitted_at = state.now,
                 .spec = std::move(request.spec),
                 .description = std::move(request.metadata.description),
                 .labels = std::move(request.metadata.labels),
                 .sealed_environment = std::move(request.sealed_environment)});
  state.journal.changes.submissions.push_back(submission);

  const JobSpec& spec = submission->spec;
  const Job whole{.id = {.submission = submission->id}, .submission = submission};
  const auto add = [&](std::optional<int> index) {
    Job job = whole;
    job.id.index = index;
    state.save(job);
    admit(state, std::move(job));
  };
  if (spec.array) {
    std::ranges::for_each(spec.array->indexes(), add);
  } else {
    add(std::nullopt);
  }
  state.record(whole, "submitted",
               fmt::format("to pool {}, for {}{}", spec.pool, summary(spec.demand()),
                           spec.array ? ", as the array " + to_text(*spec.array) : ""),
               submission->user);
  return submission->id;
}

void admit(State& state, Job job) {
  const JobId id = job.id;
  const Job& admitted = state.jobs.emplace_hint(state.jobs.end(), id, std::move(job))->second;
  ++state.submissions[id.submission].unfinished;
  if (admitted.state == JobState::Queued) {
    enqueue(state, admitted);
    return;
  }
  const Attempt& attempt = admitted.attempts.back();
  LiveNode& node = state.nodes.at(attempt.node);
  node.attempts.emplace(attempt.id, id);
  node.used += attempt.claim;
  count_attempt(state, admitted, +1);
}

void count_attempt(State& state, const Job& job, int change) {
  const int with_attempt = state.submissions.at(job.id.submission).with_attempt += change;
  const auto& array = job.spec().array;
  if (const auto limit = array ? array->limit() : std::nullopt)
    state.queue.set_allowance(job, *limit - with_attempt);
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
    job->state = JobState::Stopping;
    expect_end(state, *job, state.now);
    state.record(*job, "stopping", "it is cancelled, and its processes are being stopped", job->cancelled_by);
    const Attempt& attempt = job->attempts.back();
    if (const auto connection = state.nodes.at(attempt.node).connection) {
      state.tell(effect::Stop{.connection = *connection, .message = {.attempt = attempt.id}});
    }
  }
}

void requeue(State& state, Job& job) {
  job.state = JobState::Queued;
  state.save(job);
  enqueue(state, job);
  if (account_of(state, job).empty()) fail_without_account(state, job);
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
  if (job.state == JobState::Queued) state.queue.erase(job);
  job.state = final_state(conclusion.cause);
  state.record(job, to_text(job.state), conclusion.message,
               job.state == JobState::Cancelled ? job.cancelled_by : "");
  job.conclusion = std::move(conclusion);

  const JobId id = job.id;
  if (--state.submissions.at(id.submission).unfinished == 0) {
    state.submissions.erase(id.submission);
    state.journal.changes.finished_submissions.push_back(id.submission);
  }
  state.journal.jobs.erase(id);
  state.journal.changes.jobs.push_back(std::move(job));
  state.jobs.erase(id);
  state.wants_pass = true;
}

}  // namespace weir::control
