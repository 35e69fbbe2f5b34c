#pragma once

// Who goes next.
//
// Within a pool, jobs go by priority; then senior ones, in the order in which they became so; then those that were preempted; then by the
// pool's order; then by age.
//
// - fairShare: the workspace with the least use for its weight, then likewise the user. Use decays, and counts
//   what is running as if it ran for another hour, so that each start moves its owner back at once.
// - roundRobin: the user whose last start lies furthest back.
// - priority: nothing more.
//
// Among the next jobs of several pools, the larger priority goes first, then the older.

#include "schedule/queue.hpp"

namespace weir::schedule {

/// Hands out the lines of the queue in order, while jobs are taken from them and their owners' use changes.
class Turnstile {
 public:
  Turnstile(Queue& queue, Time now);

  /// The line whose first job is next, or null when all are done. Lines for which `is_settled` holds are passed
  /// over, perhaps before their turn.
  Line* next(const std::function<bool(Line&)>& is_settled);
  /// The line from `next` has had its turn.
  void pass();
  /// To be called, instead of `pass`, just before a job is taken from the line from `next`.
  void take();

 private:
  struct Place {
    int priority;
    Standing standing;
    double team;
    double user;
    JobId first;
    Lane* lane;
  };
  struct Heap {
    std::vector<Place> places;
    /// Use has changed since it was made.
    bool is_stale = true;
  };

  static bool goes_after(const Place& one, const Place& other);
  void refresh(Heap& heap) const;
  /// Moves the front lane on to its first line from `job` on that is not settled.
  static void advance(Heap& heap, JobId job, const std::function<bool(Line&)>& is_settled);

  Time now_;
  std::vector<Heap> pools_;
  Heap* current_ = nullptr;
  bool has_passed_ = false;
};

/// The lines of the pools that `wanted` picks, by the present rank of their first jobs.
std::vector<Line*> lines_in_order(Queue& queue, Time now, const std::function<bool(const PoolShare&)>& wanted);

/// The pool's waiting jobs in the order in which they would start, if each could.
std::vector<JobId> jobs_in_order(const Queue& queue, const PoolShare& pool, Time now);

}  // namespace weir::schedule
