#include "schedule/cluster.hpp"

namespace weir::schedule {
namespace {

GpuAmount gpus_of(const Tenancy& tenancy) {
  GpuAmount gpus = tenancy.in_engine;
  for (const Seat& seat : tenancy.seats) gpus += seat.claim.gpus;
  return gpus;
}

Holding holding_of(const Tenant& tenant) {
  return {.all = gpus_of(tenant), .owned = tenant.owned(), .preemptible = tenant.terms().preemptible};
}

bool is_in_cohort(const Tenant& tenant) {
  return tenant.stage == Stage::Running && tenant.terms().preemptible;
}

}  // namespace

GpuAmount Tenant::owned() const {
  return on_rented_nodes || stage >= Stage::Leaving ? GpuAmount() : gpus_of(*this);
}

std::optional<Time> Tenant::expected_end(Time now) const {
  if (stage == Stage::Stuck) return std::nullopt;
  if (stage == Stage::Leaving) return std::max(gone_by, now);
  const Time start = stage == Stage::Promised ? now : since;
  if (const auto& limit = terms().time_limit) return std::max(start + *limit, now);
  const auto& typical = share->past.typical_run;
  if (!typical) return std::nullopt;
  return start + *typical >= now ? start + *typical : now + (now - start);
}

KindId Cluster::kind_of(const std::string& group, bool rented, const Shape& shape, Handicap handicap) {
  if (const auto known = kind_ids_.find(std::tie(group, rented, shape, handicap)); known != kind_ids_.end())
    return known->second;
  kinds_.push_back({.group = group, .rented = rented, .shape = shape, .handicap = handicap});
  return kind_ids_[{group, rented, shape, handicap}] = index_.add_kind(shape);
}

void Cluster::put(NodeId node, const NodeFacts& facts, Time now) {
  const KindId kind = kind_of(facts.group, facts.rented, facts.shape, facts.handicap);
  const auto [entry, is_new] = hosts_.try_emplace(node.value, Host{.id = node});
  Host& host = entry->second;
  host.links = facts.links;
  if (!is_new) {
    if (host.kind == kind && host.accepting == facts.accepting && host.devices == facts.devices) return;
    --kinds_[host.kind].nodes;
    kinds_[host.kind].accepting.erase({host.empty_at, node});
  }
  node_ids_.insert(node);
  host.kind = kind;
  host.devices = facts.devices;
  host.accepting = facts.accepting;
  ++kinds_[kind].nodes;
  reindex(host, now);
  touch(node);
}

void Cluster::erase(NodeId node) {
  const auto removed = hosts_.extract(node.value);
  if (!removed) return;
  const Host& host = removed.mapped();
  ensure(host.lodgers.empty(), "a node that goes has no job");
  --kinds_[host.kind].nodes;
  kinds_[host.kind].accepting.erase({host.empty_at, node});
  index_.erase(node);
  node_ids_.erase(node);
  touched_.erase(node);
}

void Cluster::reindex(Host& host, Time now) {
  Kind& kind = kinds_[host.kind];
  kind.accepting.erase({host.empty_at, host.id});
  if (!host.accepting) {
    index_.erase(host.id);
    return;
  }
  host.empty_at = Time::min();
  for (const Lodger& lodger : host.lodgers)
    host.empty_at = std::max(host.empty_at, lodger.tenant->expected_end(now).value_or(Time::max()));
  kind.accepting.emplace(host.empty_at, host.id);
  index_.put(host.id, host.kind, host.load().room(kind.shape, host.devices));
}

void Cluster::enter(const Tenant& tenant, Time now) {
  for (const Seat& seat : tenant.seats) {
    Host& host = hosts_.at(seat.node.value);
    host.lodgers.push_back({.tenant = &tenant, .seat = seat});
    if (tenant.stage != Stage::Promised) host.now.add(seat);
    if (tenant.stage != Stage::Leaving) host.later.add(seat);
    reindex(host, now);
  }
  const Terms& terms = tenant.terms();
  Shares::count(tenant.team(), holding_of(tenant), +1);
  if (terms.array) ++elements_[terms.array->array];
  if (tenant.stage == Stage::Promised) promised_.insert(tenant.job());
  if (tenant.stage == Stage::Leaving) leaving_.emplace(tenant.gone_by, tenant.job());
  for (const JobId passed : tenant.passed) passers_[passed].emplace(tenant.job(), &tenant);
  if (!is_in_cohort(tenant)) return;
  cohorts_[tenant.team().pool]
      .try_emplace({terms.priority, terms.workspace},
                   Cohort{.team = &tenant.team(), .priority = terms.priority})
      .first->second.tenants.emplace(std::pair(tenant.since, tenant.job()), &tenant);
}

/// Undoes `enter`, but leaves the nodes' places in the indexes to the caller.
void Cluster::withdraw(const Tenant& tenant) {
  for (const Seat& seat : tenant.seats) {
    Host& host = hosts_.at(seat.node.value);
    std::erase_if(host.lodgers, [&](const Lodger& lodger) { return lodger.tenant == &tenant; });
    if (tenant.stage != Stage::Promised) host.now.remove(seat);
    if (tenant.stage != Stage::Leaving) host.later.remove(seat);
    touch(seat.node);
  }
  const Terms& terms = tenant.terms();
  Shares::count(tenant.team(), holding_of(tenant), -1);
  if (terms.array && --elements_.at(terms.array->array) == 0) elements_.erase(terms.array->array);
  promised_.erase(tenant.job());
  leaving_.erase({tenant.gone_by, tenant.job()});
  for (const JobId passed : tenant.passed) passers_.at(passed).erase(tenant.job());
  if (!is_in_cohort(tenant)) return;
  Cohorts& cohorts = cohorts_.at(tenant.team().pool);
  const auto cohort = cohorts.find({terms.priority, terms.workspace});
  cohort->second.tenants.erase({tenant.since, tenant.job()});
  if (cohort->second.tenants.empty()) cohorts.erase(cohort);
}

const Tenant& Cluster::add(Tenancy tenancy, UserShare& share, Time now) {
  const GpuAmount gpus = gpus_of(tenancy);
  const bool rented = !tenancy.seats.empty() && kinds_[host(tenancy.seats.front().node).kind].rented;
  const JobId job = tenancy.ticket.job;
  const auto [entry, is_new] = tenants_.emplace(job, Tenant{std::move(tenancy), &share, gpus, rented});
  ensure(is_new, "a job has one tenancy");
  enter(entry->second, now);
  return entry->second;
}

Tenancy Cluster::remove(JobId job, Time now) {
  auto entry = tenants_.extract(job);
  Tenant& tenant = entry.mapped();
  withdraw(tenant);
  for (const Seat& seat : tenant.seats) reindex(hosts_.at(seat.node.value), now);
  return std::move(static_cast<Tenancy&>(tenant));
}

void Cluster::change(JobId job, Time now, const std::function<void(Tenant&)>& edit) {
  Tenant& tenant = tenants_.at(job);
  withdraw(tenant);
  edit(tenant);
  enter(tenant, now);
}

void Cluster::vacate(JobId job, NodeId node, Time now) {
  // Not through `change`, or the end of a gang would cost the square of its size.
  Tenant& tenant = tenants_.at(job);
  const auto seat = std::ranges::find(tenant.seats, node, &Seat::node);
  Host& host = hosts_.at(node.value);
  std::erase_if(host.lodgers, [&](const Lodger& lodger) { return lodger.tenant == &tenant; });
  host.now.remove(*seat);
  if (tenant.stage != Stage::Leaving) host.later.remove(*seat);
  Shares::count(tenant.team(), holding_of(tenant), -1);
  tenant.seats.erase(seat);
  Shares::count(tenant.team(), holding_of(tenant), +1);
  reindex(host, now);
  touch(node);
}

void Cluster::tell_to_leave(JobId job, Time gone_by, Time now) {
  change(job, now, [&](Tenant& tenant) {
    tenant.stage = Stage::Leaving;
    tenant.gone_by = gone_by;
  });
}

void Cluster::amend(JobId job, const std::shared_ptr<const Terms>& terms, Time now) {
  change(job, now, [&](Tenant& tenant) { tenant.ticket.terms = terms; });
}

void Cluster::give_up_on(JobId job, Time now) {
  change(job, now, [](Tenant& tenant) { tenant.stage = Stage::Stuck; });
}

void Cluster::forget_passers(JobId job) {
  const auto passers = passers_.extract(job);
  if (!passers) return;
  for (const auto& [passer, tenant] : passers.mapped()) std::erase(tenants_.at(passer).passed, job);
}

const Host* Cluster::find_host(NodeId node) const {
  const auto found = hosts_.find(node.value);
  return found == hosts_.end() ? nullptr : &found->second;
}

const Tenant* Cluster::find_tenant(JobId job) const {
  const auto found = tenants_.find(job);
  return found == tenants_.end() ? nullptr : &found->second;
}

const Cluster::Cohorts& Cluster::cohorts_in(const PoolShare& pool) const {
  static const Cohorts kNone;
  const auto found = cohorts_.find(&pool);
  return found == cohorts_.end() ? kNone : found->second;
}

const std::map<JobId, const Tenant*>& Cluster::passers_of(JobId job) const {
  static const std::map<JobId, const Tenant*> kNone;
  const auto found = passers_.find(job);
  return found == passers_.end() ? kNone : found->second;
}

int Cluster::elements_of(SubmissionId array) const {
  const auto found = elements_.find(array);
  return found == elements_.end() ? 0 : found->second;
}

}  // namespace weir::schedule
