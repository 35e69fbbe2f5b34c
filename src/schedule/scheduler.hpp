#pragma once

#include "schedule/pass.hpp"

namespace weir::schedule {

/// A scheduler at one moment, as plain values that another thread can take a new one up from.
struct Situation {
  struct Node {
    NodeId id;
    KindId kind;
    std::vector<int> devices;
    bool accepting;
  };

  Time now;
  Policies policies;
  ByName<Mix> mixes;
  std::vector<Usage> usages;
  Shares::Turns turns;
  /// Only their group, `rented`, shape and handicap are set.
  std::vector<NodeFacts> kinds;
  std::vector<Node> nodes;
  std::vector<Tenancy> tenancies;
  std::vector<Ticket> waiting;
  std::map<JobId, Seniority> seniors;
  Restraints restraints;
  /// Since when each of these has been the first of its lane.
  std::map<JobId, Time> fronts;
  /// The waiting jobs that a node is on its way for. They are not in `waiting`.
  std::vector<JobId> provided;
};

/// Waiting jobs that more nodes could start.
struct Unserved {
  Line* line;
  /// How many of the line's jobs its array and its workspace's limits allow.
  int jobs;
  /// What keeps the rest from starting even then.
  std::optional<WaitReason> capped_by;
};

/// Given a job, and whether the guarantees let it have the engine's own nodes.
using Taker = std::function<bool(JobId, bool may_own)>;

/// Decides who runs where. It is told of every node and job, and knows nothing of agents or stores.
class Scheduler {
 public:
  explicit Scheduler(Time now) : board_{.now = now, .last_pass_at = now} {}
  explicit Scheduler(const Situation& situation);

  void advance(Time now) { board_.now = now; }
  /// No job may be in a pool that is left out.
  void configure(Policies policies);
  void recall(const Usage& usage) { board_.shares.recall(usage); }
  /// Forgets the past of workspaces or users that have no jobs, and returns the names of what it forgot.
  std::vector<std::string> forget(const std::function<bool(const Usage&)>& is_gone) {
    return board_.shares.forget(is_gone);
  }

  /// For as long as nodes that may have room, or victims that are already leaving, are yet to be heard from.
  void pause_preemption(bool paused) { board_.is_preemption_paused = paused; }

  void put_node(NodeId node, const NodeFacts& facts);
  /// No job may run on it.
  void erase_node(NodeId node);

  /// Teaches the pool's fitting what is asked for. Once for each job.
  void note(const Terms& terms);
  void enqueue(Ticket ticket);
  /// Takes a job out of the queue, or takes its promise back. Does nothing if it has neither.
  void withdraw(JobId job);
  /// Gives a job, wherever it is, new terms. Only one that has no seats may change its pool.
  void amend(JobId job, const std::shared_ptr<const Terms>& terms);
  /// For a restart: others have passed this waiting job, or are making room for it.
  void promote(JobId job) { board_.queue.promote(job, board_.now); }

  /// For a restart: takes up a job that has seats.
  void restore(Tenancy tenancy) { board_.seat(std::move(tenancy)); }
  /// The job has been told to stop, for whatever cause.
  void expect_gone(JobId job, Time by);
  /// One rank of a gang has ended, and others have not.
  void vacate(JobId job, NodeId node) { board_.cluster.vacate(job, node, board_.now); }
  /// The job's attempt has ended. `ran_its_course` says whether its length tells of its user's next jobs.
  const Usage& release(JobId job, bool ran_its_course);

  /// Starts and preempts until nothing more follows. Both are on the board at once: the caller carries them
  /// out.
  Decisions run(const Prospects& prospects);
  /// For a pool whose engine places its jobs, on nodes with this many GPUs. Offers `takes` the first job of
  /// each line, in order and within limits. One that it takes holds its GPUs from now on; one that it does
  /// not holds up its line.
  void hand_over(const std::string& pool, GpuAmount capacity, const Taker& takes);
  /// When a pass could decide otherwise, though nothing has happened.
  std::optional<Time> next_deadline() const;

  /// In order, for the pools that can rent. The lines last until the next change.
  std::vector<Unserved> unserved();
  /// Replaces all provisions. Returns whether a node that was held for a gang no longer is, so that a pass is
  /// due.
  bool provide(std::vector<std::pair<Line*, Provision>> provisions);

  /// With at most `most_per_line` of the waiting jobs that are alike, and `job` if it is given.
  Situation situation(std::size_t most_per_line, std::optional<JobId> job = {}) const;
  const Board& board() const { return board_; }

 private:
  void note_news() { board_.queue.restraints().note_news(); }
  void break_promises_on(NodeId node);
  void catch_up_with_time();
  void call_off_wasted_starts(Decisions& decisions);

  Board board_;
};

}  // namespace weir::schedule
