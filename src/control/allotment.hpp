#pragma once

// Shares out what is left of a workspace's budget among its waiting jobs.
//
// 1. By priority and age, each job reserves the cheapest market that is open, as if it had new nodes to
// itself.
// 2. A job that cannot may still use room on the nodes that its workspace sponsors, if it can reserve the
// time
//    by which it would prolong them.
// 3. In the same order, what is left opens dearer markets to the jobs of step 1.
//
// A job that starts turns its hold into a reservation of the nodes that it really got, which is seldom more
// and often less. So jobs that share a large node get in one after another.

#include "control/state.hpp"

namespace weir::control {

struct Allotment {
  /// How many of the applicants may use `reach`.
  std::size_t jobs = 0;
  std::optional<Reach> reach;
  Holds holds;
  /// Set if it is for lack of money that the others may not.
  std::optional<Money> money_left;
};

/// One for each of `in_order`, whose rentables are up to date. Without a budget, money is no object.
std::vector<Allotment> allot(const State& state, const std::string& workspace,
                             std::span<const Applicants* const> in_order);

}  // namespace weir::control
