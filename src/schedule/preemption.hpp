#pragma once

// Whom to preempt, so that a job can start.
//
// Assumptions: a victim loses all that its attempt has done, which is its GPUs times its age. Any time that
// earlier preemptions have made it wait counts as age too, or the job that was preempted last would always be
// the next.
//
// Only a running, preemptible job of the same pool can be a victim, on one of these grounds:
// - it passed the job's reservation;
// - once it has had its minimum run time: the job is within its workspace's guarantee and the victim's
//   workspace is beyond its own; or the victim has a lower priority; or it has the same, the job has never
//   run, and the victim has had its time slice and has not yet been sliced too often.
// Another workspace loses only jobs none of which could come back within its guarantee, so it cannot preempt
// in return.
//
// Steps:
// 1. Gather nodes: the emptiest, those that jobs are leaving, those of passers, then those of the youngest
//    possible victims, until a few more than needed would do or there are no more. In a large cluster where
//    few would do, the rest are swept in later passes.
// 2. On each, find the victims that suffice and lose the least work.
// 3. Take the cheapest nodes, and reserved ones last. A victim that spans nodes is paid for once. If that
// gives too few, take nobody.
//
// Ties: the victims with the lower priority, then the younger; the older node.

#include "schedule/queue.hpp"

namespace weir::schedule {

/// What a job may do on a node that may be reserved for another.
struct Access {
  bool is_open = true;
  bool is_reserved = false;
  /// If set, a time slice is a ground only against jobs that passed this one.
  std::optional<JobId> reserved_for;
};

using AccessRule = std::function<Access(NodeId)>;

struct Victim {
  JobId job;
  Ground ground;
};

struct Eviction {
  std::vector<Seat> seats;
  /// Empty if the jobs that are leaving already free enough.
  std::vector<Victim> victims;
};

/// False if the bid's jobs surely have no ground against anybody.
bool might_preempt(const Bid& bid);

/// Whether preempting could free a seat for one of the bid's jobs on this node, reservations aside.
bool is_clearable(const Cluster& cluster, const Bid& bid, NodeId node, Time now);

struct Survey {
  std::set<NodeId> clearable;
  /// How many nodes it looked at.
  int effort = 0;
  /// It stopped because it had enough, so that there may be more.
  bool has_plenty = false;
  /// It gave up. `sweep` can go on from this node.
  std::optional<NodeId> unseen_from;
};

/// Step 1. It gives up after a few hundred nodes.
Survey survey(const Cluster& cluster, const Bid& bid, Time now);

/// Looks at as many more, in the order of their ids.
Survey sweep(const Cluster& cluster, const Bid& bid, NodeId from, Time now);

/// Steps 2 and 3, on some of these nodes.
std::optional<Eviction> plan_eviction(const Cluster& cluster, const Bid& bid, const std::set<NodeId>& nodes,
                                      const AccessRule& access, Time now);

}  // namespace weir::schedule
