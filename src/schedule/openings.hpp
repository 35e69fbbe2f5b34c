#pragma once

// What is open to each want and bid during one pass: room, victims, or neither. It keeps what earlier passes
// found up to date from the nodes that were touched since, so that it seldom searches.
//
// Whether a workspace is within its guarantee can change without a node being touched. Findings that this has
// made stale are renewed oldest first, a bounded number of nodes in a pass, and the rest is left as a
// backlog.

#include "schedule/board.hpp"
#include "schedule/preemption.hpp"

namespace weir::schedule {

class Openings {
 public:
  /// Begins a pass.
  explicit Openings(Board& board);

  PassNumber pass() const { return board_.passes; }

  /// Whether there is room anywhere, reservations aside.
  bool has_room(Want& want) const;
  /// Whether `evict` is worth calling.
  bool may_find_victims(Bid& bid) const;
  std::optional<Eviction> evict(Bid& bid, const AccessRule& access);

  /// A job is taking something.
  void note_move() { ++moves_; }

  /// Ends the pass, in which nothing more can be tried.
  void close();

 private:
  void lay_out(Want& want) const;
  bool has_gained_room(const Want& want) const;
  void follow_touches(Bid& bid) const;
  void renew_stale_findings();
  /// Returns how many nodes it looked at.
  int search(Bid& bid) const;

  Board& board_;
  std::set<NodeId> touched_;
  std::int64_t borrowings_at_start_ = 0;
  int moves_ = 0;
  bool has_claimants_ = false;
};

}  // namespace weir::schedule
