#include "control/views.hpp"

#include "control/attempts.hpp"
#include "control/books.hpp"
#include "control/choices.hpp"
#include "control/conditions.hpp"
#include "control/dependents.hpp"
#include "control/engine_funding.hpp"
#include "control/engine_views.hpp"
#include "control/estimates.hpp"
#include "control/health.hpp"
#include "control/idleness.hpp"
#include "control/lifecycle.hpp"
#include "control/nodes.hpp"
#include "control/waiting.hpp"
#include "control/workspace_views.hpp"
#include "schedule/order.hpp"

namespace weir::control {

NodeResource present(const State& state, const LiveNode& node) {
  NodeResource resource = weir::present(node.stored);
  NodeStatus& status = resource.status;
  std::tie(status.state, status.message) = condition_of(state, node);
  status.message = with_script_failures(std::move(status.message), node.stored);
  for (const std::string& ailment : ailments_of(state, node))
    status.message += (status.message.empty() ? "" : "; ") + ailment;
  for (GpuStatus& gpu : status.gpus) {
    if (const GpuSample* sample = latest_sample(state, node, gpu.uuid)) {
      gpu.utilization = sample->utilization;
      gpu.memory_used = sample->memory_used;
    }
  }
  if (node.stored.is_managed()) add_engine_facts(state, node, status);
  status.labels = state.shape_of(node).labels;
  status.cpus_in_use = node.used.cpus;
  status.memory_in_use = node.used.memory;
  status.cost = cost_so_far(state, node);
  for (const auto& [attempt, job] : node.attempts) {
    status.jobs.push_back(job);
    const Rank& rank = state.jobs.at(job).rank(attempt);
    for (GpuStatus& gpu : status.gpus) {
      if (std::ranges::count(rank.gpus, gpu.index) == 0) continue;
      gpu.jobs.push_back(job);
      gpu.in_use += std::min(rank.claim.gpus, kWholeGpu);
    }
  }
  return resource;
}

NodeGroupResource present(const State& state, const NodeGroup& group) {
  if (group.phase == Phase::Deleted)
    return {.metadata = group.metadata,
            .spec = group.as_declared(),
            .status = {.state = NodeGroupState::Deleted}};
  const LiveGroup& live = state.groups.at(group.metadata.name);
  const int kept = std::max(live.kept_nodes() - static_cast<int>(live.surplus.size()), group.spec.min_nodes);
  NodeGroupStatus status{.state = state_of(state, group),
                         .desired_nodes = group.is_winding_down() ? 0 : kept,
                         .ready_nodes = ready_nodes(state, live),
                         .errors = errors_of(state, group),
                         .dependents = pools_over(state, group.metadata.name),
                         .last_reconciled_at = live.reconciled_at,
                         .not_acted_on = not_acted_on(group.metadata)};
  return {.metadata = group.metadata, .spec = group.as_declared(), .status = std::move(status)};
}

PoolResource present(const State& state, const Pool& pool) {
  PoolStatus status{
      .guaranteed_gpus = devices_of(state.scheduler.board().shares.pools().at(pool.metadata.name).guaranteed),
      .not_acted_on = not_acted_on(pool.metadata)};
  for (const std::string& group : pool.spec.node_groups) {
    for (const NodeId id : state.groups.at(group).nodes) {
      const LiveNode& node = state.nodes.at(id);
      if (!is_in_service(node.stored)) continue;
      ++status.nodes;
      count_gpus(status, node);
      status.auxiliary_places += pool.spec.auxiliary_places_per_node;
      status.auxiliary_places_in_use += node.used.auxiliary_places;
    }
  }
  for (const auto& [id, job] : state.jobs) {
    if (job.spec().pool == pool.metadata.name) count_job(status, job);
  }
  if (pool.spec.engine) add_engine_facts(state, pool.metadata.name, status);
  return {.metadata = pool.metadata, .spec = pool.spec, .status = status};
}

WorkspaceResource present(const State& state, const Workspace& workspace) {
  const Workspace* only = &workspace;
  return present_together(state, {&only, 1}).front();
}

NodeClassResource present(const State& state, const NodeClass& node_class) {
  return {.metadata = node_class.metadata,
          .spec = node_class.spec,
          .status = {.node_groups = groups_of_class(state.configuration, node_class.metadata.name),
                     .not_acted_on = not_acted_on(node_class.metadata)}};
}

UserResource present(const State& state, const User& user) {
  const auto keys = std::ranges::count_if(state.credentials, [&](const auto& entry) {
    const Credential& key = entry.second;
    return key.kind == CredentialKind::Key && key.subject == user.metadata.name && !key.is_expired(state.now);
  });
  return {.metadata = user.metadata, .spec = user.spec, .status = {.keys = static_cast<int>(keys)}};
}

WebhookResource present(const State& /*state*/, const Webhook& webhook) {
  return {.metadata = webhook.metadata, .spec = webhook.spec, .status = webhook.status};
}

JobSnapshot snapshot(const State& state, const Job& job) {
  if (job.waits_in_engine()) return snapshot_in_engine(state, job);
  JobSnapshot taken{.job = job};
  if (job.is_handed_over()) taken.job.attempts.back().warning = trouble_in_engine(state, job);
  if (job.state == JobState::Queued) {
    const auto kept_back = why_kept_back(state, job);
    taken.wait = std::make_shared<const Wait>(kept_back ? *kept_back : wait_of(state, job));
    taken.estimate = estimate_of(state, job);
  } else {
    for (Rank& rank : taken.job.attempts.back().ranks) rank.cost = cost_so_far(state, job, rank);
  }
  return taken;
}

std::vector<std::pair<const Job*, std::optional<int>>> queue_of(const State& state) {
  const schedule::Board& board = state.scheduler.board();
  std::vector<std::pair<const Job*, std::optional<int>>> jobs;
  jobs.reserve(state.jobs.size());
  for (const auto& [id, job] : state.jobs) {
    if (!job.is_waiting()) jobs.emplace_back(&job, std::nullopt);
  }
  for (const auto& [name, pool] : board.shares.pools()) {
    int position = 0;
    if (const auto engine = state.engines.find(name); engine != state.engines.end()) {
      for (const auto& [id, handover] : engine->second.handovers) {
        if (const Job& job = state.jobs.at(handover.job); job.waits_in_engine())
          jobs.emplace_back(&job, ++position);
      }
    }
    for (const JobId id : board.cluster.promised()) {
      if (state.jobs.at(id).spec().pool == name) jobs.emplace_back(&state.jobs.at(id), ++position);
    }
    for (const JobId id : schedule::jobs_in_order(board.queue, pool, state.now))
      jobs.emplace_back(&state.jobs.at(id), ++position);
  }
  for (const auto& [id, job] : state.jobs) {
    if (job.state == JobState::Queued && why_kept_back(state, job)) jobs.emplace_back(&job, std::nullopt);
  }
  return jobs;
}

std::vector<LedgerRow> open_ledger_rows(const State& state) {
  std::vector<LedgerRow> rows;
  for (const auto& [id, node] : state.nodes)
    std::ranges::move(open_rows(state, node), std::back_inserter(rows));
  for (const auto& [pool, engine] : state.engines) {
    for (const auto& [id, handover] : engine.handovers) {
      const Job& job = state.jobs.at(handover.job);
      for (const Rank& rank : job.attempts.back().ranks) {
        if (!rank.ended_at && node_of(state, rank) == nullptr)
          std::ranges::move(open_rows_by_gpu(job, rank, state.now), std::back_inserter(rows));
      }
    }
  }
  return rows;
}

}  // namespace weir::control
