#pragma once

// Who may be preempted for a bid, and who should be to free one seat. See `schedule/preemption.hpp`.

#include "schedule/preemption.hpp"

namespace weir::schedule {

struct Candidate {
  const Tenant* tenant;
  const Seat* seat;
  Ground ground;
  /// What it would lose.
  double work;
};

/// The victims for one seat.
struct Clearing {
  std::vector<Candidate> victims;
  double work = 0;
  bool is_reserved = false;
};

class Victims {
 public:
  Victims(const Cluster& cluster, const Bid& bid, Time now)
      : cluster_(cluster), bid_(bid), pool_(*bid.want->pool), now_(now) {}

  /// The ground against a job of this team and priority that is old enough.
  std::optional<Ground> ground_against(const TeamShare& team, int priority, bool holds_owned_gpus) const;
  Duration least_age(Ground ground) const;

  /// The cheapest way to one seat on the node, on top of the victims taken so far. `access` may be unset.
  std::optional<Clearing> clear(const Host& host, std::span<const Option> options,
                                const AccessRule& access) const;
  void take(const Tenant& victim) { taken_.insert(&victim); }
  /// The node's load once the victims taken so far have gone.
  Load load_after(const Host& host) const;

 private:
  struct Sparing;

  std::optional<Ground> ground_against(const Tenant& tenant) const;
  bool could_free_enough_gpus(const Host& host, const Claim& claim) const;
  bool fits(const Sparing& search) const;
  void spare(Sparing& search, std::size_t next) const;
  bool respects_guarantee(const TeamShare& team, const std::vector<Candidate>& more) const;

  const Cluster& cluster_;
  const Bid& bid_;
  const PoolShare& pool_;
  Time now_;
  std::set<const Tenant*> taken_;
};

}  // namespace weir::schedule
