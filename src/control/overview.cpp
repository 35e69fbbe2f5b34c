#include "control/overview.hpp"

#include "control/admission.hpp"
#include "control/attempts.hpp"
#include "control/books.hpp"
#include "control/budget_alerts.hpp"
#include "control/conditions.hpp"
#include "control/engine_funding.hpp"
#include "control/engine_views.hpp"
#include "control/health.hpp"
#include "control/nodes.hpp"
#include "control/workspace_views.hpp"
#include "model/cost_report.hpp"
#include "model/text.hpp"

namespace weir::control {
namespace {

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

std::vector<CostTotal> cost_per_hour(const State& state) {
  std::vector<LedgerRow> next_hour;
  for (const auto& [id, node] : state.nodes) {
    if (node.stored.books)
      next_hour.push_back({.basis = node.stored.basis(), .cost = node.stored.books->price_per_hour});
  }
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
  return summarise(next_hour, CostGrouping::NodeGroup).totals;
}

void add_groups(const State& state, Overview& overview) {
  for (const auto& [name, group] : state.configuration.groups) {
    overview.nodes_ready += ready_nodes(state, state.groups.at(name));
    for (const std::string& error : errors_of(state, group))
      overview.attention.push_back(fmt::format("group {}: {}", name, error));
  }
}

void add_budgets(const State& state, Overview& overview) {
  for (const auto& [name, workspace] : state.configuration.workspaces) {
    const auto& budget = workspace.spec.budget;
    const BudgetStatus status = budget ? budget_status(state, name) : BudgetStatus{};
    if (!budget || !is_low(*budget, status)) continue;
    overview.attention.push_back(
        fmt::format("workspace {} has spent {} {}, {} its budget of {}", name, status.spent, budget->currency,
                    status.spent > budget->amount ? "which overruns" : "most of", budget->amount));
  }
}

void add_sweeps(const State& state, Overview& overview) {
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
}

void add_nodes(const State& state, Overview& overview) {
  std::vector<std::string> unreachable;
  for (const auto& [id, node] : state.nodes) {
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
}

void add_jobs(const State& state, Overview& overview) {
  for (const auto& [id, job] : state.jobs) {
    count_job(overview, job);
    if (!job.has_current_attempt()) continue;
    for (const Rank& rank : job.attempts.back().ranks) {
      if (stuck_from(state, job, rank).value_or(Time::max()) > state.now) continue;
      overview.attention.push_back(fmt::format(
          "the processes of job {} cannot be killed; restart or delete the node {}", id, rank.node_name));
    }
  }
}

void add_pools(const State& state, Overview& overview) {
  for (const auto& [name, pool] : state.configuration.pools) {
    if (const auto warning = overpromise_in(state, pool)) overview.attention.push_back(*warning);
  }
  for (const auto& [name, engine] : state.engines) {
    if (const std::string trouble = engine_trouble(engine); !trouble.empty())
      overview.attention.push_back(fmt::format("pool {}: {}", name, trouble));
  }
}

void add_webhooks(const State& state, Overview& overview) {
  for (const auto& [name, webhook] : state.configuration.webhooks) {
    if (const std::optional<Time> since = webhook.status.failing_since)
      overview.attention.push_back(
          fmt::format("webhook {} has been failing since {}; `weir get webhooks` says why", name, *since));
  }
}

void add_engines_nodes(const State& state, Overview& overview) {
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
}

}  // namespace

Overview overview(const State& state) {
  Overview overview{.installation = state.installation,
                    .epoch = state.epoch,
                    .nodes = static_cast<int>(state.nodes.size())};
  overview.cost_per_hour = cost_per_hour(state);
  if (state.pause) overview.attention.push_back(state.pause->reason);
  for (const auto add :
       {add_groups, add_budgets, add_sweeps, add_nodes, add_jobs, add_pools, add_webhooks, add_engines_nodes})
    add(state, overview);
  return overview;
}

}  // namespace weir::control
