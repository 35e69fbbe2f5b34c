#pragma once

// The waiting jobs, grouped so that a pass costs the number of groups and not the number of jobs. Lanes and
// lines group them by their place in the order, and wants and bids by what could start them.

#include <limits>

#include "schedule/layout.hpp"
#include "schedule/restraints.hpp"

namespace weir::schedule {

/// Counts scheduling passes, from 1.
using PassNumber = std::int64_t;

/// One request in one pool, and what passes have found out about it.
struct Want {
  const Request* request = nullptr;
  const PoolShare* pool = nullptr;
  int bids = 0;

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
  /// The latest that found that it could have one, and how many there were then.
  std::pair<PassNumber, std::size_t> can_reserve_as_of;
};

/// What the last search for victims found, kept up to date from the nodes that are touched.
struct Findings {
  /// The nodes on which preempting could free a seat, reservations aside.
  std::set<NodeId> clearable;
  PassNumber as_of = -1;
  PassNumber searched_in = -1;
  /// False if a touch was missed.
  bool is_whole = false;
  /// What the search took for granted. Once either changes, `clearable` may lack some.
  bool was_guaranteed = false;
  std::int64_t borrowings = 0;
  /// The search stopped because it had enough.
  bool has_plenty = false;
  /// It gave up, and is to go on from this node.
  std::optional<NodeId> unseen_from;
  /// The pass, and the move in it, after which enough of the nodes were last seen to be clearable still.
  std::pair<PassNumber, int> checked_at;
  /// Up to this pass they are known not to do, unless another is added.
  PassNumber futile_until = -1;
};

struct Line;

/// The waiting jobs that have one want and the same rights, whoever's they are. A pass judges
/// them together, and looks at single lines only while one of their jobs could move.
struct Bid {
  Want* want = nullptr;
  /// If it `is_special`, all are this workspace's. If not, it stands for all workspaces that are not.
  const TeamShare* team = nullptr;
  /// In the order in which bids were made.
  std::int64_t number = 0;
  int priority = 0;
  bool preemptible = true;
  bool may_preempt = true;
  bool has_run = false;
  bool is_restrained = false;
  /// A senior job has rights, and so a bid, of its own.
  std::optional<JobId> senior;
  std::vector<Line*> lines;
  std::optional<Findings> findings;

  bool is_guaranteed() const { return team->guarantees(want->gpus); }
  bool is_over_limit() const { return !team->allows(want->gpus); }
  /// Whether its jobs may use static nodes.
  bool may_own() const {
    return (preemptible && want->pool->policy.scheduler.preemption) || team->may_pin(want->gpus);
  }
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
  Bid* bid = nullptr;
  std::optional<ArrayLimit> array;

  /// The latest in which it waited for the nodes of a gang to be ready.
  PassNumber gathers_in = -1;
  /// Null for nearly all lines.
  std::unique_ptr<Provision> provision;

  std::map<JobId, Ticket> jobs;
  /// Those with a time limit, the shortest first.
  std::set<std::pair<Duration, JobId>> by_limit;

  Want& want() const { return *bid->want; }
  bool is_provided_for(JobId job) const {
    return provision && provision->through && job <= *provision->through;
  }
  const Ticket& first() const { return jobs.begin()->second; }
};

/// A job that others have passed, or been held back for, or that is overdue. It stays at the front of its
/// priority until it starts, or jobs whose owners have used less could starve it.
struct Seniority {
  /// The lower goes first.
  std::int64_t number = 0;
  /// Reserved for it so far.
  std::vector<NodeId> nodes;
};

/// Where jobs stand within their priority, before the pool's order has a say. A senior job's is its number.
using Standing = std::int64_t;
/// A job that was preempted has had its turn once, and goes before those that have not.
inline constexpr Standing kReturning = std::numeric_limits<Standing>::max() - 1;
inline constexpr Standing kOrdinary = std::numeric_limits<Standing>::max();

/// The jobs of one user, workspace, pool, priority and standing. They go by age.
struct Lane {
  UserShare* share = nullptr;
  int priority = 0;
  Standing standing = kOrdinary;
  std::map<std::pair<const Bid*, std::optional<ArrayLimit>>, Line> lines;
  /// By their first job.
  std::map<JobId, Line*> by_age;
  /// The first of them, and since when it has been.
  JobId front;
  Time front_since;

  TeamShare& team() const { return *share->team; }
  PoolShare& pool() const { return *share->team->pool; }
};

class Queue {
 public:
  // Addresses only tell entries apart: no decision follows the order of these maps.
  using Lanes = std::map<std::tuple<const UserShare*, int, Standing>, Lane>;
  using Bids =
      std::map<std::tuple<const Want*, const TeamShare*, int, bool, bool, bool, bool, std::optional<JobId>>,
               Bid>;
  using Wants = std::map<std::pair<const PoolShare*, Request>, Want>;

  Queue() = default;
  Queue(Queue&&) = default;
  Queue& operator=(Queue&&) = default;

  void push(Ticket ticket, UserShare& share, Time now);
  /// The job must be here. A line or lane that is left without jobs goes at once.
  Ticket pop(JobId job, Time now);
  /// Drops the bids and wants that have no jobs. Until then, a pass may hold on to them.
  void sweep();

  bool empty() const { return lines_.empty(); }
  std::size_t size() const { return lines_.size(); }
  const Line* find_line(JobId job) const;
  Lanes& lanes() { return lanes_; }
  const Lanes& lanes() const { return lanes_; }
  Bids& bids() { return bids_; }
  Wants& wants() { return wants_; }
  /// Forgets all that passes have found, and regroups the jobs, after the policies have changed.
  void reconsider(Time now);

  /// Makes the job senior, if it is not, whether it is in the queue or yet to be pushed.
  Seniority& promote(JobId job, Time now);
  /// Promotes the jobs that have been first in their lanes for too long, one for each user and priority at a
  /// time.
  void promote_overdue(Time now);
  /// Gives their rights back to the jobs whose restraint is over.
  void lift_restraints(Time now);
  /// Neither of those two has anything to do before this.
  Time next_deadline() const;
  Restraints& restraints() { return restraints_; }
  const Restraints& restraints() const { return restraints_; }
  /// For a job that is not in the queue.
  void demote(JobId job) { seniors_.erase(job); }
  std::map<JobId, Seniority>& seniors() { return seniors_; }
  const std::map<JobId, Seniority>& seniors() const { return seniors_; }

 private:
  void refile(JobId job, Time now);
  void renew_front(Lane& lane, Time now);

  Lanes lanes_;
  Bids bids_;
  Wants wants_;
  std::vector<Bids::key_type> emptied_;
  /// By job.
  std::map<JobId, Line*> lines_;
  std::map<JobId, Seniority> seniors_;
  Restraints restraints_;
  /// The jobs here whose bids are restrained.
  std::set<JobId> restrained_;
  std::int64_t last_seniority_ = 0;
  std::int64_t last_bid_ = 0;
  Time next_overdue_at_ = Time::max();
};

}  // namespace weir::schedule
