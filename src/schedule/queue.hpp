#pragma once

// The waiting jobs, grouped so that a pass costs the number of groups and not the number of jobs.

#include "schedule/layout.hpp"

namespace weir::schedule {

/// Counts scheduling passes, from 1.
using PassNumber = std::int64_t;

/// One request in one pool, and what passes have found out about it. Whoever makes it shares the findings.
struct Want {
  const Request* request = nullptr;
  int lines = 0;

  std::vector<Layout> layouts;
  /// How many kinds of node there were when `layouts` was made. Nothing if it must be made again.
  std::optional<std::size_t> kinds_seen;
  /// The most GPUs that it comes to.
  GpuAmount gpus;

  /// The latest pass that found no room for it at all.
  PassNumber full_in = -1;
  /// The latest that found room only on reserved nodes, and for whom one of them was.
  PassNumber reserved_in = -1;
  JobId reserved_for;
  /// The latest that found that it needs, or can have, no reservation of its own.
  PassNumber no_reservation_in = -1;
};

/// Why a pass left a line waiting. `schedule/reasons.hpp` puts it into words.
struct Verdict {
  WaitReason reason = WaitReason::Resources;
  /// For WaitReason::Priority: the job that holds the reservation.
  JobId behind;
};

/// What the autoscaler has arranged for a line. It lasts until the autoscaler next runs.
struct Provision {
  /// The nodes that have room for its first jobs, or soon will, and for how many each.
  std::map<NodeId, int> nodes;
  /// If so, `nodes` are for gangs: they are held, while some are ready and some are not.
  bool gathers = false;
  int jobs = 0;
  /// The last of those jobs, and why they wait.
  std::optional<JobId> through;
  std::shared_ptr<const Wait> wait;
  /// Why nothing is rented for the others, if something could be.
  std::shared_ptr<const Wait> obstacle;
};

struct Lane;

/// Jobs of one lane that differ only in age and time limit. What holds up the first holds up all, but for a
/// reservation that a shorter one may pass.
struct Line {
  Lane* lane = nullptr;
  Want* want = nullptr;
  bool preemptible = true;
  bool has_run = false;
  std::optional<ArrayLimit> array;

  Verdict verdict;
  /// The latest pass that found nobody to preempt, and whether the jobs were within their guarantee then.
  PassNumber futile_in = -1;
  bool futile_when_guaranteed = false;
  /// The latest pass in which there was room for it on reserved nodes.
  PassNumber held_back_in = -1;
  /// The latest in which it waited for the nodes of a gang to be ready.
  PassNumber gathers_in = -1;
  /// Null for nearly all lines.
  std::unique_ptr<Provision> provision;

  std::map<JobId, Ticket> jobs;
  /// Those with a time limit, the shortest first.
  std::set<std::pair<Duration, JobId>> by_limit;

  bool is_provided_for(JobId job) const { return provision && provision->through && job <= *provision->through; }
  const Ticket& first() const { return jobs.begin()->second; }
};

/// A job that others have passed, or been held back for. It stays at the front of its priority until it starts,
/// or jobs whose owners have used less could starve it.
struct Seniority {
  /// The lower goes first.
  std::int64_t number = 0;
  /// Reserved for it so far.
  std::vector<NodeId> nodes;
};

/// The jobs of one user, workspace, pool and priority. They go by age. A senior job has a lane of its own.
struct Lane {
  UserShare* share = nullptr;
  int priority = 0;
  std::optional<std::int64_t> seniority;
  std::map<std::tuple<const Want*, bool, bool, std::optional<ArrayLimit>>, Line> lines;
  /// By their first job.
  std::map<JobId, Line*> by_age;

  TeamShare& team() const { return *share->team; }
  PoolShare& pool() const { return *share->team->pool; }
};

class Queue {
 public:
  /// Addresses only tell lanes apart: no decision follows the order of this map.
  using Lanes = std::map<std::tuple<const UserShare*, int, std::optional<std::int64_t>>, Lane>;

  Queue() = default;
  Queue(Queue&&) = default;
  Queue& operator=(Queue&&) = default;

  void push(Ticket ticket, UserShare& share);
  /// The job must be here. A line, lane or want that is left without jobs goes.
  Ticket pop(JobId job);

  bool empty() const { return lines_.empty(); }
  std::size_t size() const { return lines_.size(); }
  const Line* find_line(JobId job) const;
  Lanes& lanes() { return lanes_; }
  const Lanes& lanes() const { return lanes_; }
  /// Has every want's layouts made again.
  void forget_layouts();

  /// Makes the job senior, if it is not, whether it is in the queue or yet to be pushed.
  Seniority& promote(JobId job);
  /// For a job that is not in the queue.
  void demote(JobId job) { seniors_.erase(job); }
  std::map<JobId, Seniority>& seniors() { return seniors_; }
  const std::map<JobId, Seniority>& seniors() const { return seniors_; }

 private:
  Lanes lanes_;
  std::map<std::pair<const PoolShare*, Request>, Want> wants_;
  /// By job.
  std::map<JobId, Line*> lines_;
  std::map<JobId, Seniority> seniors_;
  std::int64_t last_seniority_ = 0;
};

}  // namespace weir::schedule
