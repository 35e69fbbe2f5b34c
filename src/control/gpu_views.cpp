#include "control/gpu_views.hpp"

#include "control/dependents.hpp"
#include "control/engine_views.hpp"
#include "control/idleness.hpp"
#include "control/nodes.hpp"
#include "control/views.hpp"

namespace weir::control {
namespace {

/// A node, with no more than it takes to count, filter and sort.
struct Glance {
  std::string_view group;
  std::string_view name;
  /// Exactly one is set: the second for a node that runs no agent.
  const LiveNode* live = nullptr;
  const NodeResource* of_engine = nullptr;
  std::vector<GpuState> gpus;

  /// The length makes node9 come before node10.
  auto order() const {
    return std::tuple(group, name.substr(0, name.find_last_not_of("0123456789") + 1), name.size(), name);
  }
};

struct Holding {
  bool is_held = false;
  /// Nothing until a holder's command has started, since no work can be expected before.
  std::optional<int> idle_threshold;
};

Holding holding_of(const State& state, const std::vector<std::pair<const Job*, const Rank*>>& ranks,
                   int gpu) {
  Holding holding;
  for (const auto& [job, rank] : ranks) {
    if (std::ranges::count(rank->gpus, gpu) == 0) continue;
    holding.is_held = true;
    if (rank->started_at)
      holding.idle_threshold = state.configuration.pools.at(job->spec().pool).spec.idle_threshold;
  }
  return holding;
}

/// In the order of its inventory.
std::vector<GpuState> states_on(const State& state, const LiveNode& node) {
  if (!node.stored.registration) return {};
  std::vector<std::pair<const Job*, const Rank*>> ranks;
  for (const auto& [attempt, id] : node.attempts) {
    const Job& job = state.jobs.at(id);
    ranks.emplace_back(&job, &job.rank(attempt));
  }
  const GpuState unheld = is_accepting(state, node) ? GpuState::Free : GpuState::Unavailable;
  const auto state_of = [&](const Device& gpu) {
    if (!node.connection) return node.stored.released_because ? GpuState::Unavailable : GpuState::Unreachable;
    if (!node.stored.why_withheld(gpu).empty()) return GpuState::Faulty;
    const Holding holding = holding_of(state, ranks, gpu.index);
    if (!holding.is_held) return unheld;
    const GpuSample* sample = latest_sample(state, node, gpu.uuid);
    const bool is_idle =
        sample != nullptr && sample->utilization && sample->utilization < holding.idle_threshold;
    return is_idle ? GpuState::Idle : GpuState::InUse;
  };
  std::vector<GpuState> states;
  std::ranges::transform(node.stored.registration->inventory.gpus, std::back_inserter(states), state_of);
  return states;
}

std::vector<GpuState> states_on(const NodeStatus& node) {
  std::vector<GpuState> states;
  std::ranges::transform(node.gpus, std::back_inserter(states), [&](const GpuStatus& gpu) {
    if (node.state == NodeState::Unreachable) return GpuState::Unreachable;
    if (gpu.in_use > GpuAmount()) return GpuState::InUse;
    return node.state == NodeState::Ready ? GpuState::Free : GpuState::Unavailable;
  });
  return states;
}

GpuHolder holder_of(const Job& job) {
  const std::optional<Time> began = job.attempts.back().started_at();
  return {.workspace = job.spec().workspace,
          .job = job.id,
          .user = job.submission->user,
          .display_name = job.spec().display_name,
          .expires_at = began ? Timeout{job.spec().limit()}.from(*began) : std::nullopt};
}

MappedNode in_full(const State& state, const Glance& glance) {
  const NodeResource node = glance.live != nullptr ? present(state, *glance.live) : *glance.of_engine;
  const NodeStatus& status = node.status;
  MappedNode mapped{
      .name = node.metadata.name,
      .state = status.state,
      .message = status.message,
      .node_group = status.node_group,
      .pools = status.pool.empty() ? pools_over(state, status.node_group) : std::vector{status.pool},
      .instance_type = status.instance_type,
      .drainable = glance.live != nullptr,
      .drained = node.spec.drained,
      .price_per_hour = status.price_per_hour};
  if (glance.live != nullptr && !glance.live->readings.latest.empty())
    mapped.sampled_at = glance.live->readings.taken_at;
  for (const GpuStatus& gpu : status.gpus) {
    MappedGpu shown{.index = gpu.index,
                    .model = gpu.model,
                    .simulated = gpu.simulated,
                    .state = glance.gpus.at(mapped.gpus.size()),
                    .fault = gpu.fault,
                    .in_use = gpu.in_use,
                    .memory = gpu.memory};
    if (shown.state != GpuState::Unreachable) {
      shown.utilization = gpu.utilization;
      shown.memory_used = gpu.memory_used;
    }
    for (const JobId job : gpu.jobs) shown.holders.push_back(holder_of(state.jobs.at(job)));
    mapped.gpus.push_back(std::move(shown));
  }
  return mapped;
}

bool is_wanted(const State& state, const GpuQuery& query, const Glance& glance) {
  if (!glance.name.contains(query.search) && !glance.group.contains(query.search)) return false;
  if (!query.pool) return true;
  if (glance.of_engine != nullptr) return glance.of_engine->status.pool == *query.pool;
  const auto pool = state.configuration.pools.find(*query.pool);
  return pool != state.configuration.pools.end() &&
         std::ranges::count(pool->second.spec.node_groups, glance.group) > 0;
}

}  // namespace

GpuMap map_gpus(const State& state, const GpuQuery& query) {
  std::vector<NodeResource> of_engines = engine_nodes(state);
  std::vector<Glance> glances;
  for (const auto& [id, node] : state.nodes) {
    if (node.stored.is_managed()) {
      of_engines.push_back(present(state, node));
    } else {
      glances.push_back({.group = node.stored.group, .name = node.stored.name, .live = &node});
    }
  }
  for (const NodeResource& node : of_engines) {
    const NodeStatus& status = node.status;
    glances.push_back({.group = status.node_group.empty() ? status.pool : status.node_group,
                       .name = node.metadata.name,
                       .of_engine = &node});
  }

  std::array<int, names(GpuState{}).size()> counts{};
  std::vector<const Glance*> matching;
  for (Glance& glance : glances) {
    if (!is_wanted(state, query, glance)) continue;
    glance.gpus =
        glance.live != nullptr ? states_on(state, *glance.live) : states_on(glance.of_engine->status);
    for (const GpuState gpu : glance.gpus) ++counts.at(std::to_underlying(gpu));
    if (!query.state || std::ranges::count(glance.gpus, *query.state) > 0) matching.push_back(&glance);
  }

  GpuMap map{.total = std::ssize(matching)};
  for (std::size_t each = 0; each < counts.size(); ++each)
    map.counts[to_text(static_cast<GpuState>(each))] = counts.at(each);
  std::ranges::sort(matching, {}, &Glance::order);
  for (auto each = query.offset; each < map.total && std::ssize(map.items) < query.limit; ++each)
    map.items.push_back(in_full(state, *matching[each]));
  return map;
}

}  // namespace weir::control
