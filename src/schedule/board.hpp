#pragma once

#include "schedule/queue.hpp"

namespace weir::schedule {

struct Start {
  JobId job;
  std::vector<Seat> seats;
  /// The jobs whose reservations it passed.
  std::vector<JobId> passed;
};

struct Stop {
  JobId job;
  Preemption preemption;
};

struct Decisions {
  std::vector<Start> starts;
  /// To be carried out after the starts.
  std::vector<Stop> stops;
};

/// All that the scheduler knows. Only `schedule/` changes it.
struct Board {
  Time now;
  Shares shares;
  Cluster cluster;
  Queue queue;

  PassNumber passes = 0;
  Time last_pass_at;
  bool is_preemption_paused = false;
  /// The last pass left a search for victims to a later one.
  bool has_backlog = false;
  /// The nodes that the lines' provisions name, and whether each is held for a gang.
  std::map<NodeId, bool> provided_nodes;

  /// Gives a job that is not in the queue its seats, or a promise of them.
  void seat(Tenancy tenancy);
  /// Seats it, to run from now on, and adds that to `decisions`.
  void start(Tenancy tenancy, Decisions& decisions);
  /// Takes all of a job's seats, or its promise.
  Tenancy unseat(JobId job);
  /// Puts a job that has a promise back in the queue, at the front of its priority.
  void break_promise(JobId job);
};

/// The limit that keeps the line's next job from starting, if any does.
std::optional<WaitReason> limit_on(const Line& line, const Cluster& cluster);

}  // namespace weir::schedule
