#pragma once

// What users see of a settled state.

#include "control/state.hpp"
#include "model/api_types.hpp"
#include "model/job_status.hpp"
#include "model/node_status.hpp"

namespace weir::control {

NodeResource present(const State& state, const LiveNode& node);
NodeGroupResource present(const State& state, const NodeGroup& group);
NodeClassResource present(const State& state, const NodeClass& node_class);
PoolResource present(const State& state, const Pool& pool);
WorkspaceResource present(const State& state, const Workspace& workspace);
UserResource present(const State& state, const User& user);
WebhookResource present(const State& state, const Webhook& webhook);

JobSnapshot snapshot(const State& state, const Job& job);

/// The jobs that have an attempt, by id, and then the waiting ones of each pool in order, with their
/// positions. Those that the scheduler may not start come last, and have none.
std::vector<std::pair<const Job*, std::optional<int>>> queue_of(const State& state);

/// What has accrued on live nodes and is not in the ledger yet.
std::vector<LedgerRow> open_ledger_rows(const State& state);

}  // namespace weir::control
