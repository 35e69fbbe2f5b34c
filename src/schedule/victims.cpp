#include "schedule/victims.hpp"

namespace weir::schedule {
namespace {

/// The search on one node is exact up to this many steps, which covers any eight jobs.
constexpr int kMostSteps = 1024;

double work_of(const Tenant& tenant, Time now) {
  // Even a job that has only just started, or has no GPU, is worth something.
  constexpr double kLeastGpus = 0.001;
  return std::max(as_number(tenant.gpus), kLeastGpus) *
         static_cast<double>((now - tenant.since + tenant.set_back() + 1ms).count());
}

}  // namespace

/// With every candidate off the node, this puts back those that lose most, as long as the seat stays free.
struct Victims::Sparing {
  const Host& host;
  const Claim& claim;
  Load load;
  std::vector<Candidate> candidates;
  Clearing current;
  std::optional<Clearing> best;
  int steps = 0;
};

/// Turns most nodes away before anything is allocated.
bool Victims::could_free_enough_gpus(const Host& host, const Claim& claim) const {
  GpuAmount free = host.later.free_gpus(host.devices);
  for (const Lodger& lodger : host.lodgers) {
    if (free >= claim.gpus) break;
    if (taken_.contains(lodger.tenant) || ground_against(*lodger.tenant)) free += lodger.seat.claim.gpus;
  }
  return free >= claim.gpus;
}

std::optional<Clearing> Victims::clear(const Host& host, std::span<const Option> options,
                                       const AccessRule& access) const {
  const Claim* claim = host.accepting ? claim_for(options, host.kind) : nullptr;
  if (claim == nullptr || !could_free_enough_gpus(host, *claim)) return std::nullopt;
  Sparing search{.host = host, .claim = *claim, .load = load_after(host)};
  for (const Lodger& lodger : host.lodgers) {
    if (taken_.contains(lodger.tenant)) continue;
    if (const auto ground = ground_against(*lodger.tenant))
      search.candidates.push_back({lodger.tenant, &lodger.seat, *ground, work_of(*lodger.tenant, now_)});
  }
  for (const Candidate& candidate : search.candidates) search.load.remove(*candidate.seat);
  // Asking for access can pick a reservation's nodes, so it waits until the node is of use.
  if (!fits(search)) return std::nullopt;
  const Access granted = access ? access(host.id) : Access{};
  if (!granted.is_open) return std::nullopt;
  std::erase_if(search.candidates, [&](const Candidate& candidate) {
    const bool is_safe = candidate.ground == Ground::TimeSlice && granted.reserved_for &&
                         std::ranges::count(candidate.tenant->passed, *granted.reserved_for) == 0;
    if (is_safe) search.load.add(*candidate.seat);
    return is_safe;
  });
  if (!fits(search)) return std::nullopt;
  std::ranges::sort(search.candidates, std::greater(), [](const Candidate& each) {
    return std::tuple(each.work, each.tenant->terms().priority, -each.tenant->job().submission.value,
                      -each.tenant->job().index.value_or(0));
  });
  search.current.is_reserved = granted.is_reserved;
  spare(search, 0);
  return std::move(search.best);
}

bool Victims::fits(const Sparing& search) const {
  return cluster_.holds(search.host, search.load, search.claim, pool_.policy.auxiliary_places);
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the node has jobs.
void Victims::spare(Sparing& search, std::size_t next) const {
  if (search.best && (search.current.work >= search.best->work)) return;
  if (++search.steps > kMostSteps + std::ssize(search.candidates)) return;
  if (next == search.candidates.size()) {
    search.best = search.current;
    return;
  }
  const Candidate& candidate = search.candidates[next];
  search.load.add(*candidate.seat);
  if (fits(search)) spare(search, next + 1);
  search.load.remove(*candidate.seat);

  const double before = search.current.work;
  search.current.victims.push_back(candidate);
  search.current.work += candidate.work;
  if (respects_guarantee(candidate.tenant->team(), search.current.victims)) spare(search, next + 1);
  search.current.victims.pop_back();
  search.current.work = before;
}

/// Whether the team could lose these, and the victims so far, with none able to return within its guarantee.
bool Victims::respects_guarantee(const TeamShare& team, const std::vector<Candidate>& more) const {
  if (&team == bid_.team || team.guarantee == GpuAmount()) return true;
  GpuAmount left = team.owned;
  std::optional<GpuAmount> smallest;
  const auto lose = [&](const Tenant* tenant) {
    if (&tenant->team() != &team || tenant->owned() == GpuAmount()) return;
    left -= tenant->owned();
    smallest = std::min(smallest.value_or(tenant->owned()), tenant->owned());
  };
  std::ranges::for_each(taken_, lose);
  std::ranges::for_each(more, lose, &Candidate::tenant);
  return !smallest || left + *smallest > team.guarantee;
}

std::optional<Ground> Victims::ground_against(const TeamShare& team, int priority,
                                              bool holds_owned_gpus) const {
  if (bid_.is_restrained) return std::nullopt;
  const bool is_others = &team != bid_.team && holds_owned_gpus;
  if (is_others && team.owned <= team.guarantee) return std::nullopt;
  if (is_others && bid_.is_guaranteed()) return Ground::Guarantee;
  if (!bid_.may_preempt) return std::nullopt;
  if (priority < bid_.priority) return Ground::Priority;
  if (priority == bid_.priority && !bid_.has_run && pool_.policy.scheduler.time_slice.length)
    return Ground::TimeSlice;
  return std::nullopt;
}

Duration Victims::least_age(Ground ground) const {
  const SchedulerSpec& scheduler = pool_.policy.scheduler;
  return std::max(scheduler.min_run_time,
                  ground == Ground::TimeSlice ? scheduler.time_slice.length.value_or(0ms) : 0ms);
}

std::optional<Ground> Victims::ground_against(const Tenant& tenant) const {
  if (tenant.stage != Stage::Running || tenant.team().pool != &pool_ || !tenant.terms().preemptible)
    return std::nullopt;
  // Either priority may have been changed since it passed.
  if (bid_.senior && std::ranges::count(tenant.passed, *bid_.senior) > 0 &&
      tenant.terms().priority <= bid_.priority)
    return Ground::Reservation;
  const auto ground = ground_against(tenant.team(), tenant.terms().priority, tenant.owned() > GpuAmount());
  if (!ground || now_ - tenant.since < least_age(*ground)) return std::nullopt;
  if (ground == Ground::TimeSlice && tenant.ticket.slices >= pool_.policy.scheduler.max_slices)
    return std::nullopt;
  return ground;
}

Load Victims::load_after(const Host& host) const {
  Load load = host.later;
  for (const Lodger& lodger : host.lodgers) {
    if (taken_.contains(lodger.tenant)) load.remove(lodger.seat);
  }
  return load;
}

}  // namespace weir::schedule
