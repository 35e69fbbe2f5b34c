#include "schedule/promises.hpp"

namespace weir::schedule {
namespace {

/// With more promises than this, room that comes free is left to the queue.
constexpr std::size_t kFewPromises = 16;

bool are_seats_free(const Cluster& cluster, const Tenant& tenant) {
  return std::ranges::all_of(tenant.seats, [&](const Seat& seat) {
    const Host& host = cluster.host(seat.node);
    return host.now.admits(cluster.shape_of(host), seat, tenant.team().pool->policy.auxiliary_places);
  });
}

std::optional<std::vector<Seat>> other_seats(const Board& board, const Tenant& tenant) {
  const PoolShare& pool = *tenant.team().pool;
  const auto has_better_claim = [&](const auto& each) {
    const Lane& lane = each.second;
    return lane.priority > tenant.terms().priority ||
           (lane.priority == tenant.terms().priority && lane.standing < kReturning);
  };
  const NodeFilter is_unspoken_for = [&](NodeId node) { return !board.provided_nodes.contains(node); };
  for (const Layout& layout : layouts_of(tenant.terms().request, pool.policy, board.cluster.kinds())) {
    // What it holds must not grow, or limits and guarantees would have to be asked again.
    if (layout.gpus > tenant.gpus || (tenant.on_rented_nodes && !layout.rented)) continue;
    if (auto seats = find_seats(board.cluster, pool, layout, is_unspoken_for))
      return std::ranges::any_of(board.queue.lanes(), has_better_claim) ? std::nullopt : seats;
  }
  return std::nullopt;
}

}  // namespace

void keep_promises(Board& board, Decisions& decisions) {
  const Cluster& cluster = board.cluster;
  std::set<JobId> promised;
  for (const NodeId node : cluster.touched()) {
    for (const Lodger& lodger : cluster.host(node).lodgers) {
      if (lodger.tenant->stage == Stage::Promised) promised.insert(lodger.tenant->job());
    }
  }
  for (const JobId job : promised) {
    if (are_seats_free(cluster, *cluster.find_tenant(job))) board.start(board.unseat(job), decisions);
  }
  if (cluster.touched().empty() || cluster.promised().size() > kFewPromises) return;
  for (const JobId job : std::set(cluster.promised())) {
    auto seats = other_seats(board, *cluster.find_tenant(job));
    if (!seats) continue;
    Tenancy tenancy = board.unseat(job);
    tenancy.seats = *std::move(seats);
    board.start(std::move(tenancy), decisions);
  }
}

}  // namespace weir::schedule
