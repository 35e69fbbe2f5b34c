#pragma once

// One scheduling pass over all pools.
//
// Assumptions: a job needs one node; nothing is preempted; nothing is known of when running jobs end.
//
// Steps:
// 1. A node that has just arrived goes to the jobs that it was rented for. Otherwise a small job could take
//    the large node that happened to boot first, and the large job would rent another. But not if a job
//    ahead of them could use it, and has no node coming.
// 2. Jobs are taken by priority, then age, across pools. Each goes to the best fit among the pool's static
//    nodes, or else among its rented ones.
// 3. A job that fits nowhere is passed over. The first such job of each pool that cannot count on a new node
//    reserves the node that is nearest to having room, and nobody behind it may take from that node. What is
//    free there can only grow, so the job is not starved.
//
// Ties: the older node.

#include "schedule/node_index.hpp"
#include "schedule/policy.hpp"
#include "schedule/queue.hpp"

namespace weir::schedule {

struct Assignment {
  JobId job;
  NodeId node;
  Claim claim;
};

/// Takes the jobs that can start out of their lines, takes their claims in `nodes`, and leaves a reason on
/// every line that still has jobs.
std::vector<Assignment> run_pass(Queue& queue, NodeIndex& nodes, const Policies& policies);

}  // namespace weir::schedule
