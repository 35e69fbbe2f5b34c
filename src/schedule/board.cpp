#include "schedule/board.hpp"

namespace weir::schedule {

void Board::seat(Tenancy tenancy) {
  UserShare& share = shares.of(*tenancy.ticket.terms);
  const Tenant& tenant = cluster.add(std::move(tenancy), share, now);
  const TeamShare& team = tenant.team();
  if (team.guarantee > GpuAmount() && team.owned > team.guarantee) ++team.pool->borrowings;
  if (tenant.stage == Stage::Promised) return;
  shares.start_meters(share, tenant.gpus, {.from = tenant.since, .to = now});
  queue.demote(tenant.job());
  cluster.forget_passers(tenant.job());
}

void Board::start(Tenancy tenancy, Decisions& decisions) {
  tenancy.stage = Stage::Running;
  tenancy.since = now;
  decisions.starts.push_back({.job = tenancy.ticket.job, .seats = tenancy.seats, .passed = tenancy.passed});
  seat(std::move(tenancy));
}

Tenancy Board::unseat(JobId job) {
  const Tenant& tenant = *cluster.find_tenant(job);
  if (tenant.stage != Stage::Promised)
    Shares::stop_meters(*tenant.share, tenant.gpus, {.from = tenant.since, .to = now});
  return cluster.remove(job, now);
}

void Board::break_promise(JobId job) {
  Ticket ticket = unseat(job).ticket;
  UserShare& share = shares.of(*ticket.terms);
  queue.promote(job, now);
  queue.push(std::move(ticket), share, now);
}

std::optional<WaitReason> limit_on(const Line& line, const Cluster& cluster) {
  if (line.array && cluster.elements_of(line.array->array) >= line.array->limit)
    return WaitReason::ArrayLimit;
  return line.bid->is_over_limit() ? std::optional(WaitReason::Limit) : std::nullopt;
}

}  // namespace weir::schedule
