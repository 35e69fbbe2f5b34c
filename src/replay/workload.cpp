#include "replay/workload.hpp"

namespace weir::replay {

Workload::Workload(const Trace& trace, Duration restart_penalty) : restart_penalty_(restart_penalty) {
  processes_.reserve(trace.size());
  for (const TracedJob& job : trace) processes_.push_back({.work_left = job.duration});
}

observation::AttemptStarted Workload::start(std::size_t job, const effect::Start& order, Time now) {
  Process& process = processes_[job];
  if (process.ranks.empty()) {
    const Duration length = std::min(process.work_left, order.message.warn_after.value_or(Duration::max()));
    process.attempt = {.from = now, .to = now + length};
    process.ending = length < process.work_left ? Ending::TimeLimit : Ending::Exited;
    ends_.emplace(process.attempt.to, job);
  }
  process.ranks.push_back({.connection = order.connection, .id = order.message.attempt});
  jobs_by_rank_.emplace(order.message.attempt, job);
  return {.connection = order.connection, .report = {.attempt = order.message.attempt}};
}

void Workload::stop(AttemptId rank, Time now) {
  const auto found = jobs_by_rank_.find(rank);
  if (found == jobs_by_rank_.end()) return;
  const std::size_t job = found->second;
  Process& process = processes_[job];
  if (process.attempt.to <= now) return;
  ends_.erase({std::exchange(process.attempt.to, now), job});
  ends_.emplace(now, job);
  process.ending = Ending::Stopped;
}

std::optional<Time> Workload::next_end() const {
  return ends_.empty() ? std::nullopt : std::optional(ends_.begin()->first);
}

void Workload::collect_ends(Time now, std::vector<Observation>& reports) {
  constexpr int kEndedByTerm = 143;
  while (!ends_.empty() && ends_.begin()->first <= now) {
    Process& process = processes_[ends_.extract(ends_.begin()).value().second];
    const Duration ran = process.attempt.to - process.attempt.from;
    process.work_left += restart_penalty_ - ran;
    const Outcome outcome{.ending = process.ending,
                          .exit_code = process.ending == Ending::Exited ? 0 : kEndedByTerm};
    for (const Rank& rank : std::exchange(process.ranks, {})) {
      jobs_by_rank_.erase(rank.id);
      reports.emplace_back(
          observation::AttemptEnded{.connection = rank.connection,
                                    .report = {.attempt = rank.id, .outcome = outcome, .started_ago = ran}});
    }
  }
}

}  // namespace weir::replay
