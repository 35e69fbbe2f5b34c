#pragma once

// Turns a node's time into ledger rows.
//
// From the opening of its books to any time, a node costs its price times that long, rounded down once. An
// attempt is charged the share of the GPUs that it holds or, on a node without GPUs, of the CPUs. Overhead is
// whatever is left, so the rows add up to the node's cost exactly. An attempt's rows are written when it
// ends, and overhead when the books are closed: when the node becomes ready, once a day, and when it goes or
// its price or sponsor changes.

#include "control/state.hpp"

namespace weir::control {

/// `period`, cut at each midnight.
std::vector<Period> by_day(Period period);

/// Adds rows to the ledger.
void enter(State& state, std::vector<LedgerRow> rows);

/// The part of a node's price that a job with this claim is charged.
Money share_of(Money price, const Shape& shape, const Claim& claim);

void open_books(LiveNode& node, const Cost& price_per_hour, Time at);

/// Charges one rank of the job's last attempt up to `until`.
void charge(State& state, LiveNode& node, Job& job, Rank& rank, Time until);

/// Writes all of the node's cost up to `until` to the ledger. That is midnight, or not before the latest
/// charge.
void close_books(State& state, LiveNode& node, Time until);

/// Closes the books of past days, once their attempts have had time to be reported.
void close_past_days(State& state, LiveNode& node, Alarm& alarm);

/// The rows that closing the node's books now would write.
std::vector<LedgerRow> open_rows(const State& state, const LiveNode& node);

/// What the rank has cost, charged or not.
Cost cost_so_far(const State& state, const Job& job, const Rank& rank);

/// What the node has cost, written or not.
Cost cost_so_far(const State& state, const LiveNode& node);

}  // namespace weir::control
