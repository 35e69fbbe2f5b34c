#pragma once

#include <set>

#include "model/effects.hpp"
#include "replay/trace.hpp"

namespace weir::replay {

/// The processes of a replay, and the only part of it that knows how long they take. They start at once, and
/// when told to stop they checkpoint and end at once. A job is known by its position in the trace.
class Workload {
 public:
  Workload(const Trace& trace, Duration restart_penalty);

  /// Starts one rank. All ranks of an attempt start in one instant, and end in one.
  observation::AttemptStarted start(std::size_t job, const effect::Start& order, Time now);
  /// Ends the attempt that the rank belongs to, unless its end is due anyway.
  void stop(AttemptId rank, Time now);

  std::optional<Time> next_end() const;
  /// Adds a report for each rank that has ended by `now`.
  void collect_ends(Time now, std::vector<Observation>& reports);

 private:
  struct Rank {
    ConnectionId connection;
    AttemptId id;
  };
  struct Process {
    /// As of the start of its attempt, if it has one.
    Duration work_left;
    std::vector<Rank> ranks;
    Period attempt;
    Ending ending = Ending::Exited;
  };

  Duration restart_penalty_;
  std::vector<Process> processes_;
  std::map<AttemptId, std::size_t> jobs_by_rank_;
  std::set<std::pair<Time, std::size_t>> ends_;
};

}  // namespace weir::replay
