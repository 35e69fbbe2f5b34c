#include "sim/passers.hpp"

#include "schedule/reasons.hpp"

namespace weir::sim {
namespace {

using schedule::Lane;
using schedule::Line;
using schedule::Tenant;

/// Whether no other job has a claim of its own to what its passers would free.
bool is_at_the_front(const schedule::Board& board, const Lane& lane) {
  return std::ranges::none_of(board.queue.lanes(), [&](const auto& each) {
    const Lane& other = each.second;
    return other.priority > lane.priority ||
           (other.priority == lane.priority && &other != &lane &&
            (&other.pool() != &lane.pool() || other.standing <= lane.standing));
  });
}

bool must_yield(const schedule::Board& board, const Tenant& tenant, const Line& line) {
  const schedule::Terms& terms = tenant.terms();
  const schedule::Terms& waiting = *line.first().terms;
  const ByName<WorkspaceSpec>& workspaces = board.shares.policies().workspaces;
  const auto own = workspaces.find(terms.workspace);
  const bool may_be_protected = terms.workspace != waiting.workspace && own != workspaces.end() &&
                                own->second.quota_in(terms.pool).guaranteed_gpus > 0;
  return tenant.stage == schedule::Stage::Running && terms.preemptible && terms.pool == waiting.pool &&
         terms.priority <= waiting.priority && !may_be_protected &&
         std::ranges::count(tenant.passed, line.first().job) > 0;
}

bool fits_without_passers(const schedule::Board& board, const Line& line) {
  const schedule::Cluster& cluster = board.cluster;
  const schedule::PoolPolicy& pool = line.lane->pool().policy;
  std::map<schedule::KindId, int> nodes;
  for (const NodeId id : cluster.node_ids()) {
    const schedule::Host& host = cluster.host(id);
    const schedule::Kind& kind = cluster.kinds()[host.kind];
    const auto spread = spread_over(kind.shape, *line.want().request);
    if (!host.accepting || !spread || (!kind.rented && !line.bid->may_own()) ||
        pool.find_group(kind.group) == nullptr)
      continue;
    schedule::Load load;
    for (const schedule::Lodger& lodger : host.lodgers) {
      if (!must_yield(board, *lodger.tenant, line)) load.add(lodger.seat);
    }
    if (cluster.holds(host, load, spread->each, pool.auxiliary_places) &&
        ++nodes[host.kind] == spread->all_nodes())
      return true;
  }
  return false;
}

}  // namespace

void check_passers(Stage& stage, const schedule::Board& board) {
  if (board.is_preemption_paused || board.has_backlog) return;
  for (const auto& [key, lane] : board.queue.lanes()) {
    for (const auto& [first, line] : lane.by_age) {
      const JobId job = line->first().job;
      // A gang whose own nodes are booting waits for those, by design, and preempts nobody.
      if (line->gathers_in == board.passes || (line->provision && line->provision->gathers)) continue;
      if (board.cluster.passers_of(job).empty() || !lane.pool().policy.scheduler.preemption ||
          verdict_on(board, job).reason != WaitReason::Resources || !is_at_the_front(board, lane))
        continue;
      stage.expect(!fits_without_passers(board, *line), 7, "job {} waits for those that passed it", job);
    }
  }
}

}  // namespace weir::sim
