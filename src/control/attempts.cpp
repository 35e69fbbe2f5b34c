#include "control/attempts.hpp"

#include "control/books.hpp"
#include "control/jobs.hpp"
#include "model/text.hpp"

namespace weir::control {
namespace {

/// A job that takes its node down with it must not rent nodes for ever.
constexpr int kMostInterruptions = 5;
constexpr std::size_t kLongestMessage = 1024;

std::vector<int> free_gpus(const State& state, const LiveNode& node, int count) {
  std::set<int> free;
  if (const auto& registration = node.stored.registration) {
    for (const Device& device : registration->inventory.gpus) free.insert(device.index);
  }
  for (const auto& [attempt, job] : node.attempts) {
    for (const int held : state.jobs.at(job).attempts.back().gpus) free.erase(held);
  }
  ensure(std::cmp_greater_equal(free.size(), count), "an assigned node has the GPUs free");
  return {free.begin(), std::next(free.begin(), count)};
}

std::string comma_separated(std::span<const int> numbers) {
  std::vector<std::string> texts;
  for (const int number : numbers) texts.push_back(std::to_string(number));
  return join(texts, ",");
}

Environment environment_of(const Job& job) {
  const Attempt& attempt = job.attempts.back();
  Environment environment = job.spec().env;
  environment["CUDA_VISIBLE_DEVICES"] = comma_separated(attempt.gpus);
  environment["WEIR_JOB_ID"] = to_text(job.id);
  environment["WEIR_ATTEMPT"] = std::to_string(job.attempts.size());
  environment["WEIR_NODE"] = attempt.node_name;
  if (!job.spec().directory.empty()) environment.try_emplace("PWD", job.spec().directory);
  if (job.id.index) environment["WEIR_ARRAY_INDEX"] = std::to_string(*job.id.index);
  return environment;
}

bool runs_again(const Job& job, Cause cause) {
  const auto interruptions =
      std::ranges::count(job.attempts, std::optional(Cause::Interrupted), &Attempt::cause);
  switch (cause) {
    case Cause::Completed:
    case Cause::Cancelled:
    case Cause::TimeLimit: return false;
    case Cause::Interrupted: return interruptions <= kMostInterruptions;
    case Cause::NonZeroExit:
    case Cause::StartFailed:
    case Cause::NodeLost: return std::ssize(job.attempts) - interruptions <= job.spec().retries;
  }
  std::unreachable();
}

/// The current attempt that a report is about. A report of any other changes nothing.
Job* job_of(State& state, const LiveNode& node, AttemptId attempt) {
  const auto found = node.attempts.find(attempt);
  return found == node.attempts.end() ? nullptr : &state.jobs.at(found->second);
}

/// Reports say how long ago, and travel for an unknown time, so what they imply is kept within what is
/// possible.
Time time_of(const State& state, Duration ago, Time earliest) {
  return std::clamp(state.now - ago, earliest, state.now);
}

AttemptEnd interpret(const Node& node, const Job& job, const Outcome& outcome, Time at) {
  const auto end = [&](Cause cause, std::string_view otherwise) {
    const std::string_view said = outcome.message.empty() ? otherwise : outcome.message;
    return AttemptEnd{.cause = cause,
                      .at = at,
                      .exit_code = outcome.exit_code,
                      .message = printable(said.substr(0, kLongestMessage))};
  };
  switch (outcome.ending) {
    case Ending::Exited:
      if (outcome.exit_code == 0) return end(Cause::Completed, "exited with code 0");
      return end(Cause::NonZeroExit, fmt::format("exited with code {}", outcome.exit_code.value_or(-1)));
    case Ending::TimeLimit:
      return {.cause = Cause::TimeLimit,
              .at = at,
              .exit_code = outcome.exit_code,
              .message = fmt::format("stopped for its time limit of {}", job.spec().time_limit)};
    case Ending::StartFailed: return end(Cause::StartFailed, "its command could not be started");
    case Ending::Stopped: return end(Cause::NodeLost, "stopped on its node, as `weir down --force` does");
    case Ending::Lost: return end(Cause::NodeLost, "its supervisor died");
    case Ending::Rebooted: return end(cause_of_loss(node), "its node restarted");
  }
  std::unreachable();
}

}  // namespace

void start_attempt(State& state, const schedule::Assignment& assignment) {
  Job& job = state.jobs.at(assignment.job);
  LiveNode& node = state.nodes.at(assignment.node);
  state.touch(node);
  const PoolSpec& pool = state.configuration.pools.at(job.spec().pool).spec;
  const auto& books = node.stored.books;
  const Attempt& attempt = job.attempts.emplace_back(
      Attempt{.id = {++state.counters.attempt},
              .node = node.stored.id,
              .node_name = node.stored.name,
              .gpus = free_gpus(state, node, assignment.claim.gpus),
              .claim = assignment.claim,
              .account = account_of(state, job),
              .log_limit = pool.max_log_size,
              .grace = std::min(job.spec().grace.value_or(Duration::max()), pool.scheduler.grace_period),
              .assigned_at = state.now,
              .cost = books ? Cost{.currency = books->price_per_hour.currency} : Cost{},
              .charged_until = state.now});
  state.queue.erase(job);
  job.state = JobState::Starting;
  count_attempt(state, job, +1);
  node.attempts.emplace(attempt.id, job.id);
  node.used += attempt.claim;
  if (std::exchange(node.stored.idle_since, std::nullopt)) state.save(node);
  state.save(job);
  state.record(job, "assigned",
               fmt::format("attempt {} on {}{}{}", job.attempts.size(), attempt.node_name,
                           attempt.gpus.empty() ? "" : ", GPU ", comma_separated(attempt.gpus)));
  send_start(state, job);
}

void send_start(State& state, const Job& job) {
  const JobSpec& spec = job.spec();
  const Attempt& attempt = job.attempts.back();

  std::optional<Duration> warn_after = spec.time_limit.length;
  if (warn_after && spec.grace) *warn_after -= std::min(attempt.grace, *warn_after / 2);

  // Static and local nodes are the team's own machines, so they may see the submitter's environment.
  state.tell(effect::Start{.connection = state.nodes.at(attempt.node).connection.value(),
                           .job = job.id,
                           .message = {.attempt = attempt.id,
                                       .command = spec.command,
                                       .account = attempt.account,
                                       .directory = spec.directory,
                                       .umask = spec.umask.value_or(Umask{}),
                                       .environment = environment_of(job),
                                       .signal = spec.signal,
                                       .grace = attempt.grace,
                                       .warn_after = warn_after,
                                       .log_limit = attempt.log_limit},
                           .sealed_environment = job.submission->sealed_environment});
}

void expect_end(State& state, Job& job, Time warned_at) {
  Attempt& attempt = job.attempts.back();
  attempt.must_end_by = std::min(attempt.must_end_by.value_or(Time::max()), warned_at + attempt.grace);
  state.save(job);
  state.touch(state.nodes.at(attempt.node));
}

std::optional<Time> stuck_from(const State& state, const Job& job) {
  // Long enough to send the largest log, too.
  constexpr Duration kPatience = 15min;
  const Attempt& attempt = job.attempts.back();
  const LiveNode& node = state.nodes.at(attempt.node);
  if (!attempt.must_end_by || !node.connection) return std::nullopt;
  // A cancellation reaches a node that was away only when it returns.
  return std::max(*attempt.must_end_by, node.link_changed_at + attempt.grace) + kPatience;
}

void end_attempt(State& state, Job& job, AttemptEnd end) {
  Attempt& attempt = job.attempts.back();
  LiveNode& node = state.nodes.at(attempt.node);
  // A job that finished by itself before the cancellation reached it has still succeeded.
  if (!job.cancelled_by.empty() && end.cause != Cause::Completed) {
    end.cause = Cause::Cancelled;
    end.message = fmt::format("cancelled by {}{}", job.cancelled_by, end.exit_code ? "" : "; " + end.message);
  } else if (end.cause == Cause::Interrupted && attempt.must_end_by && *attempt.must_end_by <= end.at) {
    end.cause = Cause::TimeLimit;
  }
  end.at = std::max(end.at, attempt.started_at.value_or(attempt.assigned_at));
  charge(state, node, job, end.at);
  attempt.ended_at = end.at;
  attempt.cause = end.cause;
  attempt.exit_code = end.exit_code;
  attempt.message = end.message;

  node.attempts.erase(attempt.id);
  node.used -= attempt.claim;
  state.touch(node);
  if (node.attempts.empty()) {
    node.stored.idle_since = state.now;
    state.save(node);
  }
  count_attempt(state, job, -1);

  if (runs_again(job, end.cause)) {
    state.record(job, "requeued", end.message);
    requeue(state, job);
  } else {
    conclude(state, job, {.at = end.at, .cause = end.cause, .message = std::move(end.message)});
  }
}

void end_attempts_on(State& state, LiveNode& node, const AttemptEnd& end) {
  while (!node.attempts.empty()) end_attempt(state, state.jobs.at(node.attempts.begin()->second), end);
}

void observe(State& state, const observation::AttemptStarted& started) {
  const LiveNode* node = find_node(state, state.nodes_by_connection, started.connection);
  Job* job = node == nullptr ? nullptr : job_of(state, *node, started.report.attempt);
  if (job == nullptr || job->attempts.back().started_at) return;
  Attempt& attempt = job->attempts.back();
  attempt.started_at = time_of(state, started.report.ago, attempt.assigned_at);
  if (job->state == JobState::Starting) job->state = JobState::Running;
  if (const auto limit = job->spec().time_limit.from(*attempt.started_at)) expect_end(state, *job, *limit);
  state.save(*job);
}

void observe(State& state, const observation::AttemptEnded& ended) {
  // If the connection has ended since, the agent will say it again on the next.
  LiveNode* node = find_node(state, state.nodes_by_connection, ended.connection);
  if (node == nullptr) return;
  const message::Ended& report = ended.report;
  if (Job* job = job_of(state, *node, report.attempt)) {
    Attempt& attempt = job->attempts.back();
    if (!attempt.started_at && report.started_ago)
      attempt.started_at = time_of(state, *report.started_ago, attempt.assigned_at);
    end_attempt(
        state, *job,
        interpret(node->stored, *job, report.outcome, time_of(state, report.ended_ago, attempt.assigned_at)));
  } else if (node->strays.erase(report.attempt) > 0) {
    state.touch(*node);
  }
  state.tell(effect::Forget{.connection = ended.connection, .message = {.attempt = report.attempt}});
}

}  // namespace weir::control
