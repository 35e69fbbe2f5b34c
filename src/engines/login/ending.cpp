#include "engines/login/ending.hpp"

namespace weir::engines::login {
namespace {

const std::pair<const int, Exit>* first_failure(const Traces& traces) {
  const std::pair<const int, Exit>* first = nullptr;
  for (const auto& each : traces.exits) {
    if (each.second.code != 0 && (first == nullptr || each.second.at < first->second.at)) first = &each;
  }
  return first;
}

bool has_completed(const engine::Entry& entry, const Traces& traces) {
  return std::ssize(traces.exits) >= (entry.is_batch ? 1 : entry.ranks) && first_failure(traces) == nullptr;
}

}  // namespace

bool has_ended(const engine::Entry& entry, const Traces& traces) {
  return has_completed(entry, traces) || first_failure(traces) != nullptr;
}

bool is_explained(const engine::Entry& entry, const Traces& traces, const Listed* job) {
  return has_ended(entry, traces) || (job != nullptr && job->cause) || entry.wish >= engine::Wish::Warn;
}

void explain_end(const engine::Entry& entry, const Traces& traces, const Listed* job,
                 engine::Report& report) {
  report.stage = engine::Stage::Ended;
  for (const auto& [rank, exit] : traces.exits)
    report.ended_at = std::max(report.ended_at.value_or(exit.at), exit.at);
  if (has_completed(entry, traces)) {
    report.cause = Cause::Completed;
    report.exit_code = 0;
  } else if (const auto* failure = first_failure(traces)) {
    report.cause = failure->second.has_started ? Cause::NonZeroExit : Cause::StartFailed;
    report.exit_code = failure->second.code;
    report.failed_rank = std::min(failure->first, entry.ranks - 1);
    if (!failure->second.has_started) {
      report.message = failure->second.code == 127 ? "its command was not found"
                                                   : "its command could not be run, or its directory entered";
      report.started_at.reset();
    }
  } else if (job != nullptr && job->exit_code) {
    report.cause = *job->exit_code == 0 ? Cause::Completed : Cause::NonZeroExit;
    report.exit_code = job->exit_code;
    report.ended_at = job->ended_at;
  } else {
    report.cause = entry.wish >= engine::Wish::Warn ? Cause::Cancelled : Cause::NodeLost;
    report.ended_at = job == nullptr ? std::nullopt : job->ended_at;
  }
  if (job == nullptr || !job->cause || traces.is_done || report.cause == Cause::StartFailed) return;
  // A job that outlives the kill of one of its processes has not run out of memory.
  if (job->cause == Cause::OutOfMemory && report.cause == Cause::Completed && !traces.exits.empty()) return;
  report.cause = *job->cause;
  report.message = job->reason;
}

}  // namespace weir::engines::login
