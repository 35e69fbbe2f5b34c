#pragma once

// When waiting jobs will start, found by running the real scheduler forward.
//
// Assumptions: nothing arrives, fails or is rented. A job ends at its time limit or, without one, as its
// user's jobs have so far. If neither is known it never ends. A victim takes all of its grace.
//
// Pools that share neither nodes nor a workspace's limit are run apart, so that a busy one does not use up
// the steps of a quiet one.

#include "model/estimate.hpp"
#include "schedule/scheduler.hpp"

namespace weir::schedule {

/// A run ends after this many ends of jobs, or this long.
inline constexpr std::size_t kMostForecastSteps = 2000;
inline constexpr Duration kHorizon = 30 * 24h;

/// For every job of the situation that waits, or has a promise.
Estimates forecast(const Situation& situation);

/// For one such job. It stops as soon as it knows.
Estimate forecast(const Situation& situation, JobId job);

/// What is said of a job that the forecast did not get to.
Estimate beyond_horizon();

}  // namespace weir::schedule
