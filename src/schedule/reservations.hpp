#pragma once

// Keeps the jobs behind a blocked one from starving it. All of this lasts for one pass.
//
// Assumptions: a job ends at its time limit or, without one, as its user's jobs have so far.
//
// The first blocked job that could use a kind of node holds the reservation for that kind, across pools.
// 1. Its nodes are those that are expected to have room first. It keeps them, so that they do drain.
// 2. A job behind it that it could preempt may go anywhere, and is marked as having passed it. The holder
// starts
//    as soon as preempting such jobs makes room, on any nodes.
// 3. Any other job may use its nodes only if its time limit ends before they are expected to be ready, if it
//    claims nothing, or if it is within its guarantee and the holder, of another workspace, is not.
//
// Ties: the node that lacks the fewest GPUs, then the older.

#include <deque>

#include "schedule/queue.hpp"

namespace weir::schedule {

struct Reservation {
  JobId job;
  /// Exactly one is set: the second for nodes that were rented for a gang.
  const Bid* bid = nullptr;
  const Bid* gatherer = nullptr;
  bool is_guaranteed = false;

  /// They are picked only when somebody could take one.
  bool is_picked = false;
  std::vector<Seat> seats;
  /// False if its job needs nodes that the pool lacks, so that no end and no preemption would start it.
  bool is_whole = false;
  /// When the seats are expected to be free.
  std::optional<Time> due;
  /// Somebody has passed it, or been held back.
  bool has_mattered = false;
};

/// A job behind the reservations.
struct Follower {
  const Bid& bid;
  /// When its time limit would end.
  std::optional<Time> ends_at;
};

class Reservations {
 public:
  Reservations(const Cluster& cluster, const Queue& queue, const Prospects& prospects, Time now)
      : cluster_(cluster),
        queue_(queue),
        prospects_(prospects),
        now_(now),
        by_kind_(cluster.kinds().size()) {}

  /// False if the bid's jobs need no reservation, or a kind that they could use is spoken for.
  bool could_open(const Bid& bid) const;
  void open(JobId job, const Bid& bid);
  /// Holds the nodes that were rented for a gang.
  void hold(const Line& line, const std::map<NodeId, int>& nodes);

  bool empty() const { return all_.empty(); }
  /// The reservation that has this node, or null.
  Reservation* on(NodeId node);
  /// The one for the node's kind, whether or not it has the node, or null.
  Reservation* over(NodeId node) const { return by_kind_[cluster_.host(node).kind]; }
  const std::deque<Reservation>& all() const { return all_; }

  /// Whether the holder could preempt the follower once that runs, were it not for any guarantee.
  static bool could_evict_later(const Reservation& reservation, const Follower& follower);
  /// Whether the follower owes the holder nothing.
  static bool is_exempt(const Reservation& reservation, const Follower& follower);
  static bool may_pass(const Reservation& reservation, const Follower& follower);

 private:
  std::vector<KindId> kinds_for(const Bid& bid) const;
  bool is_replaceable(const Kind& kind, const Want& want) const;
  void pick(Reservation& reservation);
  void pick_to_replace(Reservation& reservation);

  const Cluster& cluster_;
  const Queue& queue_;
  const Prospects& prospects_;
  Time now_;
  std::deque<Reservation> all_;
  std::vector<Reservation*> by_kind_;
  std::map<NodeId, Reservation*> by_node_;
};

}  // namespace weir::schedule
