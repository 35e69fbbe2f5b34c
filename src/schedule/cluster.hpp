#pragma once

// The nodes, and the jobs that have seats on them.
//
// Each node has two loads: what is on it *now*, and what will be *later*, when the jobs that are leaving have
// gone and the promised ones have come. A job that starts must fit beside both. So what a preemption frees is
// kept for the job that asked for it, and the rest of the node stays open to all.

#include <unordered_map>

#include "schedule/load.hpp"
#include "schedule/node_index.hpp"
#include "schedule/shares.hpp"

namespace weir::schedule {

/// What keeps a node from some of the jobs that its shape could run.
struct Handicap {
  /// How many of its GPUs it does not offer.
  int gpus = 0;
  /// It lacks the network on which its group's gangs meet.
  bool is_apart = false;

  auto operator<=>(const Handicap&) const = default;
};

/// A node as its owner describes it.
struct NodeFacts {
  std::string group;
  bool rented = false;
  Shape shape;
  /// The indexes of the GPUs that it offers, in rising order.
  std::vector<int> devices;
  /// Whether it takes new jobs. One that does not still shows that its shape exists.
  bool accepting = false;
  Handicap handicap;
  Links links;
};

struct Kind {
  std::string group;
  bool rented = false;
  Shape shape;
  Handicap handicap;
  int nodes = 0;
  /// The accepting nodes, by when their last job is expected to end.
  std::set<std::pair<Time, NodeId>> accepting;
};

struct Tenant : Tenancy {
  UserShare* share = nullptr;
  /// What it started with. A rank that ends early does not lessen it.
  GpuAmount gpus;
  bool on_rented_nodes = false;

  JobId job() const { return ticket.job; }
  const Terms& terms() const { return *ticket.terms; }
  TeamShare& team() const { return *share->team; }
  /// What it adds to its workspace's `owned`.
  GpuAmount owned() const;
  /// From its time limit, or else from its user's past. A job that has outlived that is given as long again.
  std::optional<Time> expected_end(Time now) const;
};

/// A tenant on one of its nodes.
struct Lodger {
  const Tenant* tenant;
  Seat seat;
};

struct Host {
  NodeId id;
  KindId kind = 0;
  std::vector<int> devices;
  Links links;
  bool accepting = false;
  Load now;
  Load later;
  std::vector<Lodger> lodgers;
  /// Its key in its kind's `accepting`.
  Time empty_at;

  /// What a job that starts now must fit beside.
  Load load() const { return Load::envelope(now, later); }
};

/// The running jobs that agreed to preemption, of one workspace, pool and priority, by when they started.
struct Cohort {
  const TeamShare* team;
  int priority;
  std::map<std::pair<Time, JobId>, const Tenant*> tenants;
};

class Cluster {
 public:
  /// By priority and workspace.
  using Cohorts = std::map<std::pair<int, std::string>, Cohort>;

  Cluster() = default;
  Cluster(Cluster&&) = default;
  Cluster& operator=(Cluster&&) = default;

  KindId kind_of(const std::string& group, bool rented, const Shape& shape, Handicap handicap = {});
  void put(NodeId node, const NodeFacts& facts, Time now);
  /// The node must have no lodger.
  void erase(NodeId node);

  /// Its nodes must be here.
  const Tenant& add(Tenancy tenancy, UserShare& share, Time now);
  Tenancy remove(JobId job, Time now);
  /// Frees one seat of a job that has others.
  void vacate(JobId job, NodeId node, Time now);
  void tell_to_leave(JobId job, Time gone_by, Time now);
  void amend(JobId job, const std::shared_ptr<const Terms>& terms, Time now);
  void give_up_on(JobId job, Time now);
  /// The job no longer waits, so those that passed it owe it nothing.
  void forget_passers(JobId job);

  const std::vector<Kind>& kinds() const { return kinds_; }
  const NodeIndex& index() const { return index_; }
  const Host& host(NodeId node) const { return hosts_.at(node.value); }
  const Host* find_host(NodeId node) const;
  const std::unordered_map<std::int64_t, Host>& hosts() const { return hosts_; }
  const std::set<NodeId>& node_ids() const { return node_ids_; }
  const Shape& shape_of(const Host& host) const { return kinds_[host.kind].shape; }
  bool holds(const Host& host, const Load& load, const Claim& claim, int auxiliary_places) const {
    return load.holds(shape_of(host), host.devices, claim, auxiliary_places);
  }

  const Tenant* find_tenant(JobId job) const;
  const std::map<JobId, Tenant>& tenants() const { return tenants_; }
  const std::set<JobId>& promised() const { return promised_; }
  /// By the end of their grace.
  const std::set<std::pair<Time, JobId>>& leaving() const { return leaving_; }
  const Cohorts& cohorts_in(const PoolShare& pool) const;
  const std::map<JobId, const Tenant*>& passers_of(JobId job) const;
  /// How many elements of an array with a limit have seats.
  int elements_of(SubmissionId array) const;

  /// Notes that a job that could not use the node might now.
  void touch(NodeId node) { touched_.insert(node); }
  /// Every change but a start touches its nodes.
  const std::set<NodeId>& touched() const { return touched_; }
  std::set<NodeId> take_touched() { return std::exchange(touched_, {}); }

 private:
  void enter(const Tenant& tenant, Time now);
  void withdraw(const Tenant& tenant);
  void change(JobId job, Time now, const std::function<void(Tenant&)>& edit);
  void reindex(Host& host, Time now);

  std::vector<Kind> kinds_;
  std::map<std::tuple<std::string, bool, Shape, Handicap>, KindId, std::less<>> kind_ids_;
  NodeIndex index_;
  std::unordered_map<std::int64_t, Host> hosts_;
  std::set<NodeId> node_ids_;
  std::set<NodeId> touched_;

  std::map<JobId, Tenant> tenants_;
  std::set<JobId> promised_;
  std::set<std::pair<Time, JobId>> leaving_;
  std::map<const PoolShare*, Cohorts> cohorts_;
  /// By the waiting job that they passed.
  std::map<JobId, std::map<JobId, const Tenant*>> passers_;
  std::map<SubmissionId, int> elements_;
};

}  // namespace weir::schedule
