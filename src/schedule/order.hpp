#pragma once

// Who goes next.
//
// Within a pool, jobs go by priority; then senior ones, in the order in which they became so; then those that
// were preempted; then by the pool's order; then by age.
//
// - fairShare: the workspace with the least use for its weight, then likewise the user. Use decays, and
// counts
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
  struct Interest {
    /// Such a line is passed over, perhaps before its turn.
    std::function<bool(const Line&)> is_settled;
    /// If set: all lines that are not settled, and perhaps some that are. It is asked once so many have been
    /// passed over that sorting the rest is quicker than walking on.
    std::function<std::vector<Line*>()> remaining;
  };

  Turnstile(Queue& queue, Time now, Interest interest);

  /// The line whose first job is next, or null when all are done.
  Line* next();
  /// The line from `next` has had its turn.
  void pass();
  /// To be called, instead of `pass`, just before this job is taken from the line from `next`.
  void take(JobId job);

 private:
  /// Where the walk has come to in one lane or, if `line` is set, just that line.
  struct Place {
    int priority;
    Standing standing;
    double team;
    double user;
    JobId first;
    Lane* lane;
    Line* line;
  };
  struct Heap {
    std::vector<Place> places;
    /// Use has changed since it was made.
    bool is_stale = true;
  };

  static bool goes_after(const Place& one, const Place& other);
  void add(Lane& lane, Line* line);
  void narrow();
  void refresh(Heap& heap) const;
  /// Moves the front place on to its first line from `job` on that is not settled, or drops it.
  void advance(JobId job);
  bool is_settled(const Line& line);

  Time now_;
  Interest interest_;
  std::map<const PoolShare*, Heap> pools_;
  Heap* current_ = nullptr;
  Line* line_ = nullptr;
  std::set<const Line*> passed_;
  std::size_t patience_;
};

/// The lines of the pools that `wanted` picks, by the present rank of their first jobs.
std::vector<Line*> lines_in_order(Queue& queue, Time now,
                                  const std::function<bool(const PoolShare&)>& wanted);

/// What decides the order of one pool's waiting jobs, as plain values that another thread can sort.
struct Lineup {
  struct Account {
    /// It only tells accounts apart, and is never followed.
    const void* owner = nullptr;
    double use = 0;
    int weight = 1;
  };
  struct Lane {
    int priority = 0;
    Standing standing = kOrdinary;
    Account team;
    Account user;
    /// For roundRobin.
    Account turn;
    /// With their GPUs.
    std::vector<std::pair<JobId, double>> jobs;
  };

  QueueOrder order = QueueOrder::FairShare;
  std::vector<Lane> lanes;
};

Lineup lineup_of(const Queue& queue, const PoolShare& pool, Time now);

/// In the order in which they would start, if each could.
std::vector<JobId> jobs_in_order(const Lineup& lineup);

inline std::vector<JobId> jobs_in_order(const Queue& queue, const PoolShare& pool, Time now) {
  return jobs_in_order(lineup_of(queue, pool, now));
}

}  // namespace weir::schedule
