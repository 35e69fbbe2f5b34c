#pragma once

// Which rented nodes each waiting job may use. The answer is the `reach` of its terms, which the scheduler
// and the autoscaler both obey, so a job that is not admitted still takes owned nodes, and makes no launch.
//
// A job applies once its wait, so far or estimated, exceeds its `burstAfter`, and at once if no owned node
// could run it. It may then use the markets that its files and maxCost allow. If its workspace has a budget,
// `allotment.hpp` shares that out afresh before each pass.
//
// None of this is stored. Checking and reserving are one step, because the one thread that does it also
// starts and launches.

#include "control/state.hpp"

namespace weir::control {

/// Takes up a job that is about to be handed to the scheduler, and gives the terms to hand it on with.
std::shared_ptr<const schedule::Terms> apply_to_rent(State& state, const Job& job);
/// For a job that no longer waits with the scheduler, or is about to be changed.
void withdraw_application(State& state, const Job& job);
/// Starts afresh with all waiting jobs, after the configuration has changed.
void reapply_all(State& state);

/// Lets the jobs apply that are expected to start too late.
void burst_by_estimates(State& state, const Estimates& estimates);

/// Brings each waiting job's reach up to date. Returns whether any has changed.
bool review_admissions(State& state, Alarm& alarm);

Timeout burst_after(const State& state, const JobSpec& spec);
/// Whether the pool has owned nodes that could run the job, if they were empty.
bool could_run_on_owned(const State& state, const JobSpec& spec);

/// Why a job that has applied may use no rented node, if it may not.
std::optional<Wait> why_barred(const State& state, const Job& job);

/// Why the workspace could not pay for one more job, behind those that wait, if it could not.
std::optional<Wait> why_unaffordable(const State& state, const JobSpec& spec,
                                     std::vector<Rentable> rentables);

/// The workspace must have a budget.
BudgetStatus budget_status(const State& state, const std::string& workspace);

/// What the workspace has for the boot and the idle time of further nodes. Nothing if it has no budget.
///
/// A waiting job counts on the nodes that were rented for its workspace and have yet to run a job. If it
/// cannot use them after all, its own node is one more than it holds money for.
std::optional<Money> left_for_launches(const State& state, const std::string& workspace);

/// The terms with which the scheduler has the job, or null if it does not.
std::shared_ptr<const schedule::Terms> current_terms(const State& state, JobId job);
std::shared_ptr<const schedule::Terms> with_reach(const schedule::Terms& terms, std::optional<Reach> reach);

}  // namespace weir::control
