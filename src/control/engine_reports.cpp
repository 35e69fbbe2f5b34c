#include "control/engine_reports.hpp"

#include "control/attempts.hpp"
#include "control/books.hpp"
#include "control/budgets.hpp"
#include "control/engine_funding.hpp"
#include "control/handovers.hpp"
#include "control/jobs.hpp"
#include "control/recalls.hpp"
#include "control/services.hpp"
#include "control/waiting.hpp"
#include "model/text.hpp"

namespace weir::control {
namespace {

using engine::Report;
using engine::Stage;

constexpr std::size_t kLongestMessage = 1024;

/// The engine's clock may be wrong, so what it says is kept within what is possible.
Time time_of(const State& state, std::optional<Time> said, Time earliest) {
  return std::clamp(said.value_or(state.now), std::min(earliest, state.now), state.now);
}

/// Forgets an attempt that never had a node.
void undo_attempt(State& state, Job& job) {
  drop_handover(state, job);
  state.scheduler.release(job.id, false);
  job.attempts.pop_back();
  job.state = JobState::Queued;
}

void take_back(State& state, Job& job) {
  undo_attempt(state, job);
  if (job.cancelled_by.empty()) return requeue(state, job);
  conclude(state, job,
           {.at = state.now, .cause = Cause::Cancelled, .message = "cancelled by " + job.cancelled_by});
}

void refuse(State& state, Job& job, const Report& report) {
  const std::string_view engine = engine_of(state, job.spec().pool)->name();
  undo_attempt(state, job);
  conclude(state, job,
           {.at = state.now,
            .cause = job.cancelled_by.empty() ? Cause::StartFailed : Cause::Cancelled,
            .message = fmt::format("{} refused it: {}", engine, report.message)});
}

/// The node that Weir rents and the engine knows by this name, if there is one.
LiveNode* rented_node(State& state, const Job& job, const std::string& name) {
  const ByName<std::string>& instances = state.engines.at(job.spec().pool).instances;
  const auto instance = instances.find(name);
  return instance == instances.end() ? nullptr : find_node(state, state.nodes_by_instance, instance->second);
}

/// A replica's pod can move, and a rented node can show in the engine before its provider has shown it. A
/// survey can lack a node that a report names, and that moves no rank.
void seat(State& state, Job& job, Rank& rank, const std::string& name, Time since) {
  LiveNode* node = rented_node(state, job, name);
  if (rank.ended_at || (rank.node_name == name && (node == nullptr || node_of(state, rank) != nullptr)))
    return;
  if (!rank.node_name.empty() && rank.node_name != name) {
    leave_node(state, job, rank, state.now);
    since = state.now;
  }
  if (rank.node_name != name) rank.charged_until = since;
  rank.node_name = name;
  rank.node = node == nullptr ? NodeId() : node->stored.id;
  if (node != nullptr) take_node(state, job, rank);
  Attempt& attempt = job.attempts.back();
  const Basis basis = node == nullptr ? attempt.handover->own_basis : Basis::Cash;
  if (attempt.basis != Basis::Cash) attempt.basis = basis;
  state.save(job);
}

void place(State& state, Job& job, const Report& report) {
  Attempt& attempt = job.attempts.back();
  Handover& handover = attempt.handover.value();
  const bool is_new = !std::exchange(handover.is_placed, true);
  if (is_new) attempt.assigned_at = time_of(state, report.started_at, attempt.assigned_at);
  for (std::size_t index = 0; index < std::min(attempt.ranks.size(), report.nodes.size()); ++index) {
    if (!report.nodes[index].empty())
      seat(state, job, attempt.ranks[index], report.nodes[index], is_new ? attempt.assigned_at : state.now);
  }
  if (!is_new) return;
  handover.is_withdrawn = false;
  state.engines.at(job.spec().pool).placements.push_back(state.now);
  revise_handover(state, job);
  state.save(job);
  std::vector<std::string> nodes = attempt.node_names();
  std::erase(nodes, "");
  state.record(job, "assigned",
               fmt::format("attempt {}{}{}, as {}", job.attempts.size(), nodes.empty() ? "" : " on ",
                           join_some(nodes), handover.engine_id));
}

void start(State& state, Job& job, const Report& report) {
  Attempt& attempt = job.attempts.back();
  if (attempt.started_at()) return;
  const Time at = time_of(state, report.started_at, attempt.assigned_at);
  for (Rank& rank : attempt.ranks) rank.started_at = at;
  if (job.state == JobState::Starting) job.state = JobState::Running;
  foresee_end_in_engine(state, job);
  watch_slices(state, job, attempt.assigned_at + kSlice);
  state.engines.at(job.spec().pool).stirred_at = state.now;
  state.save(job);
  review_service_of(state, job);
}

std::string usual_message(const State& state, const Job& job, const Report& report) {
  const std::string_view engine = engine_of(state, job.spec().pool)->name();
  switch (report.cause) {
    case Cause::Completed:
    case Cause::NonZeroExit: return fmt::format("exited with code {}", report.exit_code.value_or(0));
    case Cause::TimeLimit: return fmt::format("stopped by {} for its time limit", engine);
    case Cause::OutOfMemory: return "killed for using more memory than it asked for";
    case Cause::Cancelled: return fmt::format("cancelled in {}", engine);
    case Cause::Interrupted: return fmt::format("{} took its nodes back", engine);
    case Cause::StartFailed: return "its command could not be started";
    default: return fmt::format("{} no longer knows it, and it left no exit code", engine);
  }
}

/// A server before this one may have got as far as warning it.
std::optional<Time> warning_of(const State& state, const Job& job) {
  const Attempt& attempt = job.attempts.back();
  const std::optional<Time>& killed_at = attempt.ranks.front().must_end_by;
  if (killed_at && *killed_at - attempt.grace < state.started_at) return *killed_at - attempt.grace;
  return handover_of(state, job).warned_at;
}

void end(State& state, Job& job, const Report& report) {
  const Attempt& attempt = job.attempts.back();
  const std::optional<Time> warned_at = warning_of(state, job);
  RankEnd end{.cause = report.cause,
              .at = time_of(state, report.ended_at, attempt.assigned_at),
              .exit_code = report.exit_code,
              .message = report.message.empty() ? usual_message(state, job, report) : report.message};
  // A job that takes its warning and exits with 0 has still been stopped. Engines' times are often whole
  // seconds.
  if (end.cause == Cause::Completed && warned_at && end.at + 1s > *warned_at) end.cause = Cause::Cancelled;
  if (warned_at && end.cause != Cause::Completed) end.at = std::max(end.at, std::min(*warned_at, state.now));

  std::vector<AttemptId> ranks;
  for (const Rank& rank : attempt.ranks) {
    if (!rank.ended_at) ranks.push_back(rank.id);
  }
  const AttemptId culprit{attempt.ranks.front().id.value + report.failed_rank};
  std::ranges::stable_partition(ranks, [&](AttemptId id) { return id == culprit; });
  // The engine has stopped them all, so the first end must not tell the others to.
  job.state = JobState::Stopping;
  for (const AttemptId id : ranks) {
    end_rank(state, job, id, end);
    if (end.cause != Cause::Completed) end.exit_code.reset();
  }
}

void note_readiness(State& state, Job& job, bool is_ready) {
  Attempt& attempt = job.attempts.back();
  if (!is_ready || attempt.ready_at) return;
  attempt.ready_at = state.now;
  state.save(job);
  state.record(job, "ready",
               fmt::format("it passed the health check of service {}", job.submission->replica->service));
  review_service_of(state, job);
}

}  // namespace

void take_report(State& state, Job& job, Report report) {
  report.message = printable(trim(report.message).substr(0, kLongestMessage));
  for (std::string& node : report.nodes) node = printable(node);
  Handover& handover = job.attempts.back().handover.value();
  LiveHandover& live = handover_of(state, job);
  if (!report.engine_id.empty() && std::exchange(handover.engine_id, report.engine_id) != report.engine_id) {
    state.save(job);
    // An engine may hold an attempt back until it knows that this is stored.
    revise_handover(state, job);
  }
  if (report.lacks_room != live.report.lacks_room) state.wants_pass = true;
  live.report = report;

  if (report.stage == Stage::Unsent) {
    live.submits.error = report.message;
    live.submits.next_at = state.now + backoff(++live.submits.failures, 1s, 1min);
    return;
  }
  live.submits = {};
  if (report.stage == Stage::Waiting) return;
  if (!handover.is_placed && report.stage == Stage::Withdrawn) return take_back(state, job);
  if (!handover.is_placed && report.stage == Stage::Refused) return refuse(state, job, report);
  if (report.stage == Stage::Withdrawn) report.cause = Cause::Cancelled;
  if (report.stage == Stage::Refused) report.cause = Cause::StartFailed;

  place(state, job, report);
  if (report.stage == Stage::Placed) return;
  if (report.stage == Stage::Running || report.started_at) start(state, job, report);
  if (report.stage != Stage::Running) return end(state, job, report);
  if (job.submission->replica) note_readiness(state, job, report.is_ready);
}

}  // namespace weir::control
