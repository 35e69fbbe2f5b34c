#include "control/views.hpp"

#include "control/admission.hpp"
#include "control/attempts.hpp"
#include "control/books.hpp"
#include "control/budget_alerts.hpp"
#include "control/choices.hpp"
#include "control/dependents.hpp"
#include "control/engine_funding.hpp"
#include "control/engine_views.hpp"
#include "control/estimates.hpp"
#include "control/groups.hpp"
#include "control/health.hpp"
#include "control/idleness.hpp"
#include "control/lifecycle.hpp"
#include "control/markets.hpp"
#include "control/nodes.hpp"
#include "control/retirement.hpp"
#include "control/waiting.hpp"
#include "control/workspace_views.hpp"
#include "model/text.hpp"
#include "schedule/order.hpp"

namespace weir::control {
namespace {

/// One failed call is weather. This many in a row need a person.
constexpr int kFailuresWorthTelling = 3;

std::string why_kept(const State& state, const LiveNode& node) {
  if (!node.stored.is_rented() || !node.stored.idle_since) return "";
  const auto deadline = idle_deadline(state, node);
  if (!deadline) return "idle, and kept because scaleDownAfter is never";
  if (*deadline > state.now) return fmt::format("idle, and due to be given back at {}", *deadline);
  const NodeGroupSpec& group = state.group_spec(node);
  if (state.groups.at(node.stored.group).kept_nodes() > group.min_nodes)
    return group.warm ? "idle, and kept for the group's warm reserve" : "idle, and kept for a waiting gang";
  return fmt::format("idle, and kept for the group's minNodes of {}", state.group_spec(node).min_nodes);
}

std::string why_drained(const Node& node) {
  const std::string& reason = node.spec.drain_reason;
  if (!is_quarantined(node)) return reason.empty() ? "drained" : "drained: " + reason;
  if (node.is_rented()) return reason + "; it goes when its jobs end";
  return fmt::format("{}; `weir resume {}` puts it back to work as it is", reason, node.name);
}

std::pair<NodeState, std::string> condition_of(const State& state, const LiveNode& node) {
  const Node& stored = node.stored;
  const std::string trouble = node.calls.error.empty() ? "" : "; the provider says: " + node.calls.error;
  if (stored.released_because) return {NodeState::Terminating, *stored.released_because + trouble};
  if (!stored.ready_at && !stored.instance && !stored.registration) {
    return {NodeState::Launching, "waiting for the provider to show its instance" + trouble};
  }
  if (stored.is_managed()) {
    if (!stored.ready_at) return {NodeState::Booting, "waiting for it to join, with all of its GPUs"};
    if (node.retiring) return {NodeState::Draining, *node.retiring + "; it goes when its jobs end"};
    return {NodeState::Ready, why_kept(state, node)};
  }
  if (!stored.registration) return {NodeState::Booting, "waiting for its agent"};
  if (const auto stage = pending_stage(stored))
    return {NodeState::Booting, fmt::format("running its {} scripts", *stage)};
  if (!is_whole(stored)) {
    return {stored.ready_at ? NodeState::Draining : NodeState::Booting,
            fmt::format("it reports {} of its {} GPUs", device_indexes(stored).size(),
                        stored.shape().gpus.count)};
  }
  if (stored.lost)
    return {NodeState::Unreachable, "silent for longer than lostAfter, so it has lost its jobs"};
  if (!node.connection)
    return {NodeState::Unreachable,
            fmt::format("its agent has not been heard since {}", node.link_changed_at)};
  if (stored.spec.drained) return {NodeState::Draining, why_drained(stored)};
  if (!node.strays.empty()) return {NodeState::Draining, "it is ending jobs that it should no longer run"};
  if (node.retiring) return {NodeState::Draining, *node.retiring + "; it goes when its jobs end"};
  if (!is_accepting(state, node))
    return {NodeState::Draining, "it no longer reports a GPU that one of its jobs holds"};
  return {NodeState::Ready, why_kept(state, node)};
}

int ready_nodes(const State& state, const LiveGroup& group) {
  return static_cast<int>(std::ranges::count_if(group.nodes, [&](NodeId id) {
    const LiveNode& node = state.nodes.at(id);
    if (!node.stored.is_managed()) return is_accepting(state, node);
    return node.stored.ready_at && !node.stored.released_because && !node.retiring;
  }));
}

std::vector<std::string> errors_of(const State& state, const NodeGroup& group) {
  const LiveGroup& live = state.groups.at(group.metadata.name);
  std::vector<std::string> errors = obstacles_to_renting(state, group);
  if (group.boot_failures.in_a_row > 0 && !is_paused(state, group))
    errors.push_back("a node failed to boot: " + group.boot_failures.last);
  if (!live.resize_calls.error.empty()) errors.push_back("its provider says: " + live.resize_calls.error);
  for (const auto& [site, sweep] : state.sweeps) {
    const auto is_there = [&](const Market& market) { return market.offer.site == site; };
    if (sweep.calls.failures >= kFailuresWorthTelling && std::ranges::any_of(live.markets, is_there))
      errors.push_back("its provider's instances cannot be listed: " + sweep.calls.error);
  }
  const auto present = live.joined.size() - live.silent.size();
  if (!group.spec.is_rented() && std::cmp_less(present, group.spec.min_nodes)) {
    errors.push_back(fmt::format("{} of the {} that it expects are connected", present,
                                 counted(group.spec.min_nodes, "node")));
  }
  if (std::ranges::any_of(live.silent, [&](NodeId id) { return state.nodes.at(id).silent_with_group; })) {
    errors.emplace_back("most of its nodes fell silent together; check the network and the server's address");
  }
  for (const NodeId id : live.nodes) {
    const LiveNode& node = state.nodes.at(id);
    if (node.renewal_calls.failures >= kFailuresWorthTelling && !node.stored.released_because) {
      errors.push_back(fmt::format(
          "the time at which its provider releases {} cannot be moved, and its jobs would end with it: {}",
          node.stored.name, node.renewal_calls.error));
    }
    if (node.calls.failures < kFailuresWorthTelling) continue;
    errors.push_back(fmt::format("{} calls about {} have failed, and it may be costing money: {}",
                                 node.calls.failures, node.stored.name, node.calls.error));
  }
  return errors;
}

NodeGroupState state_of(const State& state, const NodeGroup& group) {
  const LiveGroup& live = state.groups.at(group.metadata.name);
  const bool has_failed = !live.offer_calls.error.empty();
  const auto has_node = [&](auto is_such) {
    return std::ranges::any_of(live.nodes, [&](NodeId id) { return is_such(state.nodes.at(id)); });
  };
  switch (group.phase) {
    case Phase::Creating: return has_failed ? NodeGroupState::CreateFailed : NodeGroupState::Creating;
    case Phase::Updating: return has_failed ? NodeGroupState::UpdateFailed : NodeGroupState::Updating;
    case Phase::Resuming: return NodeGroupState::Resuming;
    case Phase::Suspended: return live.nodes.empty() ? NodeGroupState::Suspended : NodeGroupState::Suspending;
    case Phase::Deleted: return NodeGroupState::Deleted;
    case Phase::Deleting:
      return has_node([](const LiveNode& node) { return node.calls.failures >= kFailuresWorthTelling; })
                 ? NodeGroupState::DeleteFailed
                 : NodeGroupState::Deleting;
    case Phase::Active: break;
  }
  if (is_paused(state, group)) return NodeGroupState::Paused;
  const bool is_replacing =
      group.spec.is_rented() && has_node([&](const LiveNode& node) { return is_outdated(state, node); });
  return is_replacing ? NodeGroupState::Updating : NodeGroupState::Active;
}

/// Adds the GPUs of a node that has joined to the totals of a pool or an overview.
void count_gpus(auto& totals, const LiveNode& node) {
  totals.gpus += node.stored.shape().gpus.count;
  totals.gpus_in_use += node.used.gpus;
  if (const auto& registration = node.stored.registration) {
    totals.simulated_gpus +=
        static_cast<int>(std::ranges::count_if(registration->inventory.gpus, &Device::simulated));
  }
}

void count_job(auto& totals, const Job& job) {
  ++(job.is_waiting() ? totals.jobs_queued : totals.jobs_running);
}

bool is_in_service(const Node& node) {
  return node.ready_at && !node.released_because && !node.is_managed();
}

std::optional<std::string> overpromise_in(const State& state, const Pool& pool) {
  const schedule::Board& board = state.scheduler.board();
  const schedule::PoolShare& share = board.shares.pools().at(pool.metadata.name);
  GpuAmount owned;
  for (const schedule::Kind& kind : board.cluster.kinds()) {
    if (!kind.rented && share.policy.find_group(kind.group) != nullptr)
      owned += whole_gpus(kind.shape.gpus.count).part(kind.nodes, 1);
  }
  if (const auto engine = state.engines.find(pool.metadata.name); engine != state.engines.end())
    owned = engine->second.survey ? engine->second.capacity : share.guaranteed;
  if (share.guaranteed <= owned) return std::nullopt;
  return fmt::format("pool {}: workspaces are guaranteed {} GPUs, and its static nodes have {}",
                     pool.metadata.name, share.guaranteed, owned);
}

}  // namespace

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

Overview overview(const State& state) {
  Overview overview{.installation = state.installation,
                    .epoch = state.epoch,
                    .nodes = static_cast<int>(state.nodes.size())};
  if (state.pause) overview.attention.push_back(state.pause->reason);
  for (const auto& [name, group] : state.configuration.groups) {
    overview.nodes_ready += ready_nodes(state, state.groups.at(name));
    for (const std::string& error : errors_of(state, group))
      overview.attention.push_back(fmt::format("group {}: {}", name, error));
  }
  for (const auto& [name, workspace] : state.configuration.workspaces) {
    const auto& budget = workspace.spec.budget;
    const BudgetStatus status = budget ? budget_status(state, name) : BudgetStatus{};
    if (!budget || !is_low(*budget, status)) continue;
    overview.attention.push_back(
        fmt::format("workspace {} has spent {} {}, {} its budget of {}", name, status.spent, budget->currency,
                    status.spent > budget->amount ? "which overruns" : "most of", budget->amount));
  }
  for (const auto& [site, sweep] : state.sweeps) {
    if (sweep.calls.failures >= kFailuresWorthTelling && sweep.needed_at < state.now - 5min) {
      overview.attention.push_back(
          fmt::format("{} had instances of a group that is gone, and cannot be listed: {}", summary(site),
                      sweep.calls.error));
    }
    for (const std::string& id : sweep.unwanted) {
      overview.attention.push_back(
          fmt::format("the {} instance {} belongs to no node, and is being terminated", site.provider, id));
    }
  }
  std::vector<std::string> unreachable;
  std::vector<LedgerRow> next_hour;
  for (const auto& [id, node] : state.nodes) {
    if (node.stored.books)
      next_hour.push_back({.basis = node.stored.basis(), .cost = node.stored.books->price_per_hour});
    if (!is_in_service(node.stored)) continue;
    count_gpus(overview, node);
    if (!node.connection) unreachable.push_back(node.stored.name);
    std::vector<std::string> ailments = ailments_of(state, node);
    if (is_quarantined(node.stored)) ailments.insert(ailments.begin(), why_drained(node.stored));
    if (!ailments.empty())
      overview.attention.push_back(fmt::format("node {}: {}", node.stored.name, join(ailments, "; ")));
    if (!is_within(node.stored.shape(), node.used)) {
      overview.attention.push_back(fmt::format("node {} now has {}, which is less than its jobs hold",
                                               node.stored.name, summary(node.stored.shape())));
    }
  }
  if (!unreachable.empty()) overview.attention.push_back("unreachable: " + join_some(unreachable));
  for (const auto& [pool, engine] : state.engines) {
    for (const auto& [id, handover] : engine.handovers) {
      const Attempt& attempt = state.jobs.at(handover.job).attempts.back();
      for (const Rank& rank : attempt.ranks) {
        const std::optional<Cost> price =
            node_of(state, rank) == nullptr ? price_by_gpu(attempt, rank) : std::nullopt;
        if (price) next_hour.push_back({.basis = attempt.handover->own_basis, .cost = *price});
      }
    }
  }
  overview.cost_per_hour = summarise(next_hour, CostGrouping::NodeGroup).totals;
  for (const auto& [id, job] : state.jobs) {
    count_job(overview, job);
    if (!job.has_current_attempt()) continue;
    for (const Rank& rank : job.attempts.back().ranks) {
      if (stuck_from(state, job, rank).value_or(Time::max()) > state.now) continue;
      overview.attention.push_back(fmt::format(
          "the processes of job {} cannot be killed; restart or delete the node {}", id, rank.node_name));
    }
  }
  for (const auto& [name, pool] : state.configuration.pools) {
    if (const auto warning = overpromise_in(state, pool)) overview.attention.push_back(*warning);
  }
  for (const auto& [name, engine] : state.engines) {
    if (const std::string trouble = engine_trouble(engine); !trouble.empty())
      overview.attention.push_back(fmt::format("pool {}: {}", name, trouble));
  }
  for (const auto& [name, webhook] : state.configuration.webhooks) {
    if (const std::optional<Time> since = webhook.status.failing_since)
      overview.attention.push_back(
          fmt::format("webhook {} has been failing since {}; `weir get webhooks` says why", name, *since));
  }
  // Pools can share an engine's nodes.
  std::set<std::string_view> counted_nodes;
  for (const auto& [name, engine] : state.engines) {
    if (!engine.survey) continue;
    for (const engine::Node& node : engine.survey->nodes) {
      if (!counted_nodes.insert(node.name).second) continue;
      overview.gpus += node.shape.gpus.count;
      overview.gpus_in_use += node.used.gpus;
      if (!node.shape.group.empty()) continue;
      ++overview.nodes;
      overview.nodes_ready += node.trouble.empty() && engine.is_ready() ? 1 : 0;
    }
  }
  return overview;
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
