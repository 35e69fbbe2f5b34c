#pragma once

// Attempts that Weir ends because of their nodes or of money, and not for another job.
//
// An end that can be foreseen, as that of a Capacity Block or of a job's maxCost, is told to the nodes with
// the start, so that it holds without the server.

#include "control/state.hpp"

namespace weir::control {

/// From the start of its command until the warning for its time limit.
std::optional<Duration> time_until_warning(const Job& job);

/// Gives an attempt that has just been assigned the end that can be foreseen, if that comes before its time
/// limit. This may shorten its grace.
void foresee_recall(const State& state, Job& job);

/// The same for one that an engine has just started. There it is Weir that gives the warning, so the time
/// limit counts as such an end too.
void foresee_end_in_engine(const State& state, Job& job);

/// What the job's current attempt is charged in cash.
Money cash_per_hour(const State& state, const Job& job);
/// For how long the rest of its maxCost pays that. Nothing if for ever.
std::optional<Duration> affordable_time(const Job& job, Money per_hour);

/// Warns the job's current attempt now, unless it is ending anyway.
void recall(State& state, Job& job, Cause cause, std::string message);
void recall_all(State& state, const LiveNode& node, Cause cause, const std::string& message);

/// The attempt's recall if its time has come, or else null.
const Recall* due_recall(const Attempt& attempt, Time now);

}  // namespace weir::control
