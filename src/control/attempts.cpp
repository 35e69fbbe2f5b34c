#include "control/attempts.hpp"

#include "control/admission.hpp"
#include "control/books.hpp"
#include "control/budgets.hpp"
#include "control/engine_funding.hpp"
#include "control/groups.hpp"
#include "control/handovers.hpp"
#include "control/health.hpp"
#include "control/jobs.hpp"
#include "control/leases.hpp"
#include "control/nodes.hpp"
#include "control/recalls.hpp"
#include "control/rentals.hpp"
#include "control/restoration.hpp"
#include "control/services.hpp"
#include "control/starts.hpp"
#include "control/waiting.hpp"
#include "model/text.hpp"

namespace weir::control {
namespace {

/// A job that takes its node down with it must not rent nodes for ever.
constexpr int kMostInterruptions = 5;
constexpr int kMostNodeFaults = 20;
constexpr std::size_t kLongestMessage = 1024;
constexpr std::string_view kFilesLost = "not all of its files are stored";

std::string whereabouts(const Attempt& attempt) {
  if (attempt.ranks.size() > 1) return join_some(attempt.node_names());
  const Rank& rank = attempt.ranks.front();
  return fmt::format("{}{}{}", rank.node_name, rank.gpus.empty() ? "" : ", GPU ", comma_separated(rank.gpus));
}

bool runs_again(const Job& job, Cause cause) {
  const auto ended_by = [&](Cause each) {
    return std::ranges::count(job.attempts, std::optional(each), &Attempt::cause);
  };
  const auto is_unexplained = [](const Attempt& attempt) {
    return attempt.cause == Cause::Interrupted &&
           (!attempt.recall || attempt.recall->cause != Cause::Interrupted);
  };
  // Its service makes another, as it is then declared.
  if (job.submission->replica) return false;
  switch (cause) {
    case Cause::Completed:
    case Cause::Cancelled:
    case Cause::DependencyFailed:
    case Cause::MaxCost:
    case Cause::Idle:
    case Cause::LeaseExpired:
    case Cause::OutputsLost:
    case Cause::Released:
    case Cause::Unhealthy:
    case Cause::TimeLimit: return false;
    case Cause::NodeFault: return ended_by(Cause::NodeFault) <= kMostNodeFaults;
    case Cause::Budget:
    case Cause::Preempted: return true;
    case Cause::Interrupted: return std::ranges::count_if(job.attempts, is_unexplained) <= kMostInterruptions;
    case Cause::NonZeroExit:
    case Cause::OutOfMemory:
    case Cause::StartFailed:
    case Cause::NodeLost:
      return std::ssize(job.attempts) - ended_by(Cause::Interrupted) - ended_by(Cause::Preempted) -
                 ended_by(Cause::Budget) - ended_by(Cause::NodeFault) <=
             job.spec().retries;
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

std::vector<Limit> unenforced_on(const Node& node, const Claim& claim) {
  std::vector<Limit> limits = node.registration.value().inventory.unenforced;
  std::erase_if(limits, [&](Limit limit) {
    return (limit == Limit::Memory && claim.memory == Bytes()) ||
           (limit == Limit::Cpus && claim.cpus == Cpus());
  });
  if (is_share(claim.gpus)) limits.push_back(Limit::GpuShare);
  return limits;
}

RankEnd interpret(const Node& node, const Job& job, const Outcome& outcome, Time at) {
  const auto end = [&](Cause cause, std::string_view otherwise) {
    const std::string_view said = outcome.message.empty() ? otherwise : outcome.message;
    return RankEnd{.cause = cause,
                   .at = at,
                   .exit_code = outcome.exit_code,
                   .message = printable(said.substr(0, kLongestMessage))};
  };
  switch (outcome.ending) {
    case Ending::Exited:
      if (outcome.exit_code == 0 && !outcome.files_error.empty())
        return end(Cause::OutputsLost, "exited with code 0");
      if (outcome.exit_code == 0) return end(Cause::Completed, "exited with code 0");
      return end(Cause::NonZeroExit, fmt::format("exited with code {}", outcome.exit_code.value_or(-1)));
    case Ending::TimeLimit:
      return {.cause = Cause::TimeLimit,
              .at = at,
              .exit_code = outcome.exit_code,
              .message =
                  fmt::format("stopped for its time limit of {}", job.spec().time_limit.value_or(Timeout{}))};
    case Ending::OutOfMemory:
      return end(Cause::OutOfMemory, "killed for using more memory than it asked for");
    case Ending::NodeFault: return end(Cause::NodeFault, "its node could not start it");
    case Ending::StartFailed: return end(Cause::StartFailed, "its command could not be started");
    case Ending::Stopped:
      if (const auto& preemption = job.attempts.back().preemption)
        return {.cause = Cause::Preempted,
                .at = at,
                .exit_code = outcome.exit_code,
                .message = summary(*preemption)};
      if (node.rental.is_reclaimed) return end(Cause::Interrupted, "its provider took the node back");
      return end(Cause::NodeLost, "stopped on its node, as `weir down --force` does");
    case Ending::Lost: return end(Cause::NodeLost, "its supervisor died");
    case Ending::Rebooted: return end(cause_of_loss(node), "its node restarted");
  }
  std::unreachable();
}

/// The warning is added to the attempt's message once that is settled, so that no cause can hide it.
void note_lost_files(State& state, Job& job, const Rank& rank, std::string_view error) {
  std::string& warning = job.attempts.back().warning;
  warning =
      fmt::format("{}, from {}: {}", kFilesLost, rank.node_name, printable(error.substr(0, kLongestMessage)));
  state.record(job, "warned", warning);
}

/// Notes that the rank is warned at this time, and killed a grace later.
void expect_end(State& state, Job& job, Rank& rank, Time warned_at) {
  rank.must_end_by = std::min(rank.must_end_by.value_or(Time::max()), warned_at + job.attempts.back().grace);
  state.save(job);
  if (const LiveNode* node = node_of(state, rank)) state.touch(*node);
}

/// A job runs once all of its ranks have started.
void note_progress(Job& job) {
  const auto has_started = [](const Rank& rank) { return rank.started_at.has_value(); };
  if (job.state == JobState::Starting && std::ranges::all_of(job.attempts.back().ranks, has_started))
    job.state = JobState::Running;
}

/// Gives the attempt its cause, if this is the first rank that did not complete.
void blame(Attempt& attempt, const Rank& rank, RankEnd end, const Recall* recall) {
  if (end.cause == Cause::Completed) return;
  const bool is_gang = attempt.ranks.size() > 1;
  if (end.cause == Cause::Interrupted && rank.must_end_by && *rank.must_end_by <= end.at &&
      !attempt.preemption && !attempt.cause)
    end.cause = Cause::TimeLimit;
  // However it ended after its warning, the recall is why.
  const bool failed_before = end.cause == Cause::StartFailed ||
                             (end.cause == Cause::NonZeroExit && recall != nullptr && end.at < recall->at);
  if (recall != nullptr && end.cause != Cause::Preempted && !failed_before) {
    end.cause = recall->cause;
    end.message = recall->message;
  }
  // A rank can fail because its peers were warned first, or its node was lost first, and that is not the
  // job's fault.
  if (is_gang && attempt.preemption && end.cause == Cause::NonZeroExit) {
    end.cause = Cause::Preempted;
    end.message = summary(*attempt.preemption);
  }
  const bool explains_more = attempt.cause == Cause::NonZeroExit && end.cause == Cause::Interrupted;
  // Processes that may still run must not be taken for preempted, or the job would run twice unasked.
  const bool is_graver = attempt.cause == Cause::Preempted && end.cause == Cause::NodeLost && !end.exit_code;
  if (attempt.cause && !explains_more && !is_graver) return;
  attempt.cause = end.cause;
  attempt.exit_code = end.exit_code;
  attempt.message = std::move(end.message);
  if (is_gang && end.cause != Cause::Preempted) {
    attempt.message = fmt::format("rank {} on {}: {}", rank.id.value - attempt.ranks.front().id.value,
                                  rank.node_name, attempt.message);
  }
}

void end_attempt(State& state, Job& job) {
  Attempt& attempt = job.attempts.back();
  attempt.ended_at = std::ranges::max(attempt.ranks, {}, &Rank::ended_at).ended_at;
  // A job that finished by itself before the cancellation reached it has still succeeded.
  if (!attempt.cause) {
    attempt.cause = Cause::Completed;
    attempt.exit_code = 0;
    attempt.message = "exited with code 0";
  } else if (!job.cancelled_by.empty()) {
    attempt.cause = Cause::Cancelled;
    attempt.message =
        fmt::format("cancelled by {}{}", job.cancelled_by, attempt.exit_code ? "" : "; " + attempt.message);
  }
  settle_lease(state, job);
  if (attempt.warning.starts_with(kFilesLost)) attempt.message += "; " + attempt.warning;
  const Cause cause = *attempt.cause;
  if (attempt.handover) drop_handover(state, job);
  state.renewals.set(job.id, std::nullopt);
  const bool ran_its_course = cause == Cause::Completed || cause == Cause::NonZeroExit ||
                              cause == Cause::TimeLimit || cause == Cause::LeaseExpired ||
                              cause == Cause::Released;
  const Usage& usage = state.scheduler.release(job.id, ran_its_course);
  state.journal.changes.usages[usage.name()] = usage;
  if (const bool again = runs_again(job, cause); hold_if_in_doubt(state, job, again) || again) {
    state.record(job, "requeued", attempt.message);
    requeue(state, job);
  } else {
    conclude(state, job,
             {.at = attempt.ended_at.value_or(state.now), .cause = cause, .message = attempt.message});
  }
}

}  // namespace

void take_node(State& state, const Job& job, const Rank& rank) {
  LiveNode& node = state.nodes.at(rank.node);
  node.attempts.emplace(rank.id, job.id);
  node.used += rank.claim;
  std::exchange(node.stored.idle_since, std::nullopt) ? state.save(node) : state.touch(node);
  if (node.stored.is_managed()) clear_boot_failures(state, node.stored.group);
}

void leave_node(State& state, Job& job, Rank& rank, Time at) {
  LiveNode* node = node_of(state, rank);
  if (node == nullptr) return charge_by_gpu(state, job, rank, at);
  charge(state, *node, job, rank, at);
  node->attempts.erase(rank.id);
  node->used -= rank.claim;
  state.touch(*node);
  if (!node->attempts.empty() || !node->stored.ready_at) return;
  node->stored.idle_since = state.now;
  state.save(*node);
}

void start_attempt(State& state, const schedule::Start& start) {
  Job& job = state.jobs.at(start.job);
  const PoolSpec& pool = state.configuration.pools.at(job.spec().pool).spec;
  withdraw_application(state, job);
  Attempt& attempt =
      job.attempts.emplace_back(Attempt{.account = account_of(state, job),
                                        .log_limit = pool.max_log_size,
                                        .grace = grace_of(state, job.spec()),
                                        .assigned_at = state.now,
                                        .passed = start.passed,
                                        .basis = state.nodes.at(start.seats.front().node).stored.basis()});
  if (job.spec().is_gang())
    attempt.master_address = address_of(state, state.nodes.at(start.seats.front().node));
  for (const schedule::Seat& seat : start.seats) {
    const LiveNode& node = state.nodes.at(seat.node);
    const auto& books = node.stored.books;
    attempt.ranks.push_back({.id = {++state.counters.attempt},
                             .node = seat.node,
                             .node_name = node.stored.name,
                             .gpus = seat.gpus,
                             .claim = seat.claim,
                             .cost = books ? Cost{.currency = books->price_per_hour.currency} : Cost{},
                             .charged_until = state.now,
                             .unenforced = unenforced_on(node.stored, seat.claim)});
    take_node(state, job, attempt.ranks.back());
  }
  job.state = JobState::Starting;
  foresee_recall(state, job);
  watch_slices(state, job, state.now + kSlice);
  state.forecasts.estimates.erase(job.id);
  state.save(job);
  state.record(job, "assigned", fmt::format("attempt {} on {}", job.attempts.size(), whereabouts(attempt)));
  for (const Rank& rank : attempt.ranks) send_start(state, job, rank);
}

void stop_attempt(State& state, Job& job) {
  if (std::exchange(job.state, JobState::Stopping) == JobState::Stopping) return;
  Attempt& attempt = job.attempts.back();
  state.scheduler.expect_gone(job.id, state.now + attempt.grace);
  review_service_of(state, job);
  if (attempt.handover) revise_handover(state, job);
  for (Rank& rank : attempt.ranks) {
    if (rank.ended_at) continue;
    expect_end(state, job, rank, state.now);
    if (const auto connection = attempt.handover ? std::nullopt : state.nodes.at(rank.node).connection)
      state.tell(effect::Stop{.connection = *connection, .message = {.attempt = rank.id}});
  }
}

void preempt(State& state, const schedule::Stop& stop) {
  Job& job = state.jobs.at(stop.job);
  job.attempts.back().preemption = stop.preemption;
  state.record(job, "preempted", summary(stop.preemption));
  stop_attempt(state, job);
}

void announce(State& state, Job& job, std::string text) {
  for (const Rank& rank : job.attempts.back().ranks) {
    if (rank.ended_at) continue;
    if (const auto connection = state.nodes.at(rank.node).connection)
      state.tell(effect::Announce{.connection = *connection, .message = {.attempt = rank.id, .text = text}});
  }
  state.record(job, "warned", text);
  job.attempts.back().warning = std::move(text);
  state.save(job);
}

std::optional<Time> stuck_from(const State& state, const Job& job, const Rank& rank) {
  // Long enough to send the largest log, too.
  constexpr Duration kPatience = 15min;
  constexpr Duration kPatienceWithFiles = 4h;
  const bool has_files = !job.spec().outputs.empty() || !job.spec().checkpoint.empty();
  if (!rank.must_end_by || rank.ended_at || job.is_handed_over()) return std::nullopt;
  const LiveNode& node = state.nodes.at(rank.node);
  if (!node.connection) return std::nullopt;
  // A stop reaches a node that was away only when it returns.
  return std::max(*rank.must_end_by, node.link_changed_at + job.attempts.back().grace) +
         (has_files ? kPatienceWithFiles : kPatience);
}

void end_rank(State& state, Job& job, AttemptId id, RankEnd end) {
  Attempt& attempt = job.attempts.back();
  Rank& rank = job.rank(id);
  end.at = std::max(end.at, rank.started_at.value_or(attempt.assigned_at));
  leave_node(state, job, rank, end.at);
  rank.ended_at = end.at;
  rank.exit_code = end.exit_code;
  blame(attempt, rank, std::move(end), due_recall(attempt, state.now));
  state.save(job);
  if (std::ranges::all_of(attempt.ranks, [](const Rank& each) { return each.ended_at.has_value(); })) {
    end_attempt(state, job);
    return;
  }
  if (!attempt.handover) state.scheduler.vacate(job.id, rank.node);
  if (!attempt.cause || job.state == JobState::Stopping) return;
  state.record(job, "stopping", attempt.message);
  stop_attempt(state, job);
}

void end_ranks_on(State& state, LiveNode& node, const RankEnd& end) {
  while (!node.attempts.empty()) {
    const auto [id, job] = *node.attempts.begin();
    end_rank(state, state.jobs.at(job), id, end);
  }
}

void observe(State& state, const observation::AttemptStarted& started) {
  LiveNode* node = find_node(state, state.nodes_by_connection, started.connection);
  Job* job = node == nullptr ? nullptr : job_of(state, *node, started.report.attempt);
  if (job == nullptr || job->rank(started.report.attempt).started_at) return;
  const Attempt& attempt = job->attempts.back();
  Rank& rank = job->rank(started.report.attempt);
  const Time at = time_of(state, started.report.ago, attempt.assigned_at);
  rank.started_at = at;
  note_good_start(state, *node);
  if (const auto limit = job->spec().limit()) expect_end(state, *job, rank, at + *limit);
  note_progress(*job);
  state.save(*job);
  watch_lease(state, *job);
  review_service_of(state, *job);
}

void observe(State& state, const observation::AttemptEnded& ended) {
  // If the connection has ended since, the agent will say it again on the next.
  LiveNode* node = find_node(state, state.nodes_by_connection, ended.connection);
  if (node == nullptr) return;
  const message::Ended& report = ended.report;
  if (Job* job = job_of(state, *node, report.attempt)) {
    const Time assigned_at = job->attempts.back().assigned_at;
    Rank& rank = job->rank(report.attempt);
    Outcome outcome = report.outcome;
    if (outcome.ending == Ending::StartFailed || outcome.ending == Ending::NodeFault) {
      if (weigh_failed_start(state, *node, *job, rank, outcome)) outcome.ending = Ending::NodeFault;
    } else if (!rank.started_at && report.started_ago) {
      note_good_start(state, *node);
    }
    if (!rank.started_at && report.started_ago)
      rank.started_at = time_of(state, *report.started_ago, assigned_at);
    if (!outcome.files_error.empty()) note_lost_files(state, *job, rank, outcome.files_error);
    note_progress(*job);
    end_rank(state, *job, report.attempt,
             interpret(node->stored, *job, outcome, time_of(state, report.ended_ago, assigned_at)));
  } else if (node->strays.erase(report.attempt) > 0) {
    state.touch(*node);
  }
  state.tell(effect::Forget{.connection = ended.connection, .message = {.attempt = report.attempt}});
}

}  // namespace weir::control
