#pragma once

// What each workspace has spent on rented nodes, and what it is bound to spend.
//
// A job pays its share of its nodes. The rest of a node's price, for boot, idle time and GPUs that no job
// holds, falls to the node's sponsor: the workspace that it was rented for and, once that has left it, the
// next that uses it. A node that its group keeps idle, for `minNodes`, `warm` or for ever, has no sponsor.
//
// Any workspace may be the last on a node. So each reserves the whole price of every node that it uses, until
// its last job there must end and the node has idled out. A job without a time limit must end, or be renewed,
// after each hour.

#include "control/state.hpp"

namespace weir::control {

inline constexpr Duration kSlice = 1h;

/// Where a workspace stands, without the jobs that wait.
struct Account {
  const Budget* budget = nullptr;
  Money spent;
  /// For the nodes that run its jobs, or have.
  Money reserved;
  /// Spent and reserved for the agents' nodes that were rented for it and have yet to run a job. The overhead
  /// that waiting jobs reserve is for these same nodes.
  Money fresh_spent;
  Money fresh_reserved;
  /// Of `reserved`: what jobs that wait in engines hold for the overhead of nodes that are not launched yet.
  Money for_managed_nodes;
  /// The nodes that it sponsors, and until when it has reserved each.
  std::vector<std::pair<const LiveNode*, Time>> sponsored;

  Money fresh() const { return fresh_spent + fresh_reserved; }
  /// Before the fresh nodes.
  Money available() const { return budget->amount - spent - reserved; }
  Money left_after(const Holds& holds) const {
    return available() - holds.work - std::max(holds.overhead, fresh());
  }
};

/// The workspace's budget, or null.
const Budget* budget_of(const State& state, const std::string& workspace);

/// The workspace must have a budget. This looks at every rented node.
Account account_of_workspace(const State& state, const std::string& workspace);

/// Whether the workspace can pay for the boot and the idle time of so many more nodes of a managed group.
bool can_pay_for(const State& state, const std::string& workspace, const NodeGroup& group,
                 std::int64_t nodes);

/// What a node costs beyond its jobs, from the end of the last until it is gone.
Duration wind_down_time(const NodeGroup& group);

/// What new nodes of the group, at this price for all of them, cost to boot and to wind down.
Money cost_beyond_jobs(const NodeGroup& group, Money price_per_hour);

/// Adds a row that goes to the ledger to its workspace's spending.
void note_spending(State& state, const LedgerRow& row);

/// Passes the node on to a workspace that uses it, if its sponsor no longer does.
void tend_sponsor(State& state, LiveNode& node);
void set_sponsor(State& state, LiveNode& node, std::string workspace);

/// Sees to it that a job that has just got rented nodes, or had them before a restart or a change of budget,
/// is renewed. The first renewal is due at `first`.
void watch_slices(State& state, const Job& job, Time first);
/// Stops the jobs that are due for renewal and whose workspace cannot pay for it, the least urgent first.
void renew_slices(State& state);

}  // namespace weir::control
