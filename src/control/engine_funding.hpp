#pragma once

// What jobs cost in an engine, and whether they can be paid for.
//
// On the engine's own nodes a job is charged its pool's price for each GPU, and there is no overhead. On the
// nodes of a managed group it pays its share, as on any rented node. Money is reserved as a job is handed
// over, since the engine starts it without asking again.

#include "control/engine_fit.hpp"

namespace weir::control {

/// The terms on which the job could be handed over now, or why it cannot be paid for.
std::expected<Handover, Wait> fund(const State& state, const Job& job, const Fit& fit);

/// Charges a rank on the engine's own nodes up to `until`.
void charge_by_gpu(State& state, Job& job, Rank& rank, Time until);

/// The rows that doing so now would write.
std::vector<LedgerRow> open_rows_by_gpu(const Job& job, const Rank& rank, Time now);

/// What the rank costs an hour there.
std::optional<Cost> price_by_gpu(const Attempt& attempt, const Rank& rank);

/// The node that Weir has the rank on, or null for one of an engine's own.
auto* node_of(auto& state, const Rank& rank) {
  const auto found = state.nodes.find(rank.node);
  return found == state.nodes.end() ? nullptr : &found->second;
}

}  // namespace weir::control
