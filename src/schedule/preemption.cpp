#include "schedule/preemption.hpp"

#include <queue>

namespace weir::schedule {
namespace {

constexpr int kSpareNodes = 32;
/// The search on one node is exact up to this many steps, which covers any eight jobs.
constexpr int kMostSteps = 1024;

struct Candidate {
  const Tenant* tenant;
  const Seat* seat;
  Ground ground;
  double work;
};

/// The victims for one seat.
struct Clearing {
  std::vector<Candidate> victims;
  double work = 0;
};

class Planner {
 public:
  Planner(const Cluster& cluster, const Claimant& claimant, const Layout& layout, Time now)
      : cluster_(cluster), claimant_(claimant), layout_(layout), pool_(*claimant.team.pool), now_(now) {}

  std::optional<Eviction> plan() && {
    gather();
    if (viable_ < layout_.nodes) return std::nullopt;
    if (!take_cheapest(layout_.each, layout_.nodes)) return std::nullopt;
    if (!layout_.rest.empty() && !take_cheapest(layout_.rest, 1)) return std::nullopt;
    return std::move(eviction_);
  }

  /// The cheapest way to one seat on the node, on top of the victims taken so far.
  std::optional<Clearing> clear(const Host& host, std::span<const Option> options) const {
    const Claim* claim = host.accepting ? claim_for(options, host.kind) : nullptr;
    if (claim == nullptr) return std::nullopt;
    Sparing search{.host = host, .claim = *claim, .load = load_after_victims(host)};
    for (const Lodger& lodger : host.lodgers) {
      if (taken_.contains(lodger.tenant)) continue;
      if (const auto ground = ground_against(*lodger.tenant))
        search.candidates.push_back({lodger.tenant, &lodger.seat, *ground, work_of(*lodger.tenant)});
    }
    for (const Candidate& candidate : search.candidates) search.load.remove(*candidate.seat);
    // Asking for access can pick a reservation's nodes, so it waits until the node is of use.
    if (!fits(search)) return std::nullopt;
    const Access access = claimant_.access(host.id);
    if (!access.is_open) return std::nullopt;
    std::erase_if(search.candidates, [&](const Candidate& candidate) {
      const bool is_safe = candidate.ground == Ground::TimeSlice && access.reserved_for &&
                           std::ranges::count(candidate.tenant->passed, *access.reserved_for) == 0;
      if (is_safe) search.load.add(*candidate.seat);
      return is_safe;
    });
    if (!fits(search)) return std::nullopt;
    std::ranges::sort(search.candidates, std::greater(), [](const Candidate& each) {
      return std::tuple(each.work, each.tenant->terms().priority, -each.tenant->job().submission.value,
                        -each.tenant->job().index.value_or(0));
    });
    spare(search, 0);
    return std::move(search.best);
  }

 private:
  /// With every candidate off the node, this puts back those that lose most, as long as the seat stays free.
  struct Sparing {
    const Host& host;
    const Claim& claim;
    Load load;
    std::vector<Candidate> candidates;
    Clearing current;
    std::optional<Clearing> best;
    int steps = 0;
  };

  bool fits(const Sparing& search) const {
    return cluster_.holds(search.host, search.load, search.claim, pool_.policy.auxiliary_places);
  }

  // NOLINTNEXTLINE(misc-no-recursion): as deep as the node has jobs.
  void spare(Sparing& search, std::size_t next) const {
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
  bool respects_guarantee(const TeamShare& team, const std::vector<Candidate>& more) const {
    if (&team == &claimant_.team || team.guarantee == GpuAmount()) return true;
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

  double work_of(const Tenant& tenant) const {
    // Even a job that has only just started, or has no GPU, is worth something.
    constexpr double kLeastGpus = 0.001;
    return std::max(as_number(tenant.gpus), kLeastGpus) * static_cast<double>((now_ - tenant.since + 1ms).count());
  }

  /// The ground against a job of this team and priority that is old enough.
  std::optional<Ground> ground_against(const TeamShare& team, int priority, bool holds_owned_gpus) const {
    const bool is_others = &team != &claimant_.team && holds_owned_gpus;
    if (is_others && team.owned <= team.guarantee) return std::nullopt;
    if (is_others && claimant_.is_guaranteed) return Ground::Guarantee;
    if (priority < claimant_.priority) return Ground::Priority;
    if (priority == claimant_.priority && !claimant_.has_run && pool_.policy.scheduler.time_slice.length)
      return Ground::TimeSlice;
    return std::nullopt;
  }

  Duration least_age(Ground ground) const {
    const SchedulerSpec& scheduler = pool_.policy.scheduler;
    return std::max(scheduler.min_run_time, ground == Ground::TimeSlice ? scheduler.time_slice.length.value_or(0ms) : 0ms);
  }

  std::optional<Ground> ground_against(const Tenant& tenant) const {
    if (tenant.stage != Stage::Running || tenant.team().pool != &pool_ || !tenant.terms().preemptible) return std::nullopt;
    if (std::ranges::count(tenant.passed, claimant_.job) > 0) return Ground::Reservation;
    const auto ground = ground_against(tenant.team(), tenant.terms().priority, tenant.owned() > GpuAmount());
    if (!ground || now_ - tenant.since < least_age(*ground)) return std::nullopt;
    if (ground == Ground::TimeSlice && tenant.ticket.slices >= pool_.policy.scheduler.max_slices) return std::nullopt;
    return ground;
  }

  Load load_after_victims(const Host& host) const {
    Load load = host.later;
    for (const Lodger& lodger : host.lodgers) {
      if (taken_.contains(lodger.tenant)) load.remove(lodger.seat);
    }
    return load;
  }

  void consider(NodeId node) {
    if (gathered_.insert(node).second && clear(cluster_.host(node), layout_.each)) ++viable_;
  }

  void consider(const Tenant& tenant) {
    for (const Seat& seat : tenant.seats) consider(seat.node);
  }

  bool has_enough() const { return viable_ >= layout_.all_nodes() + kSpareNodes; }

  void gather() {
    for (const Option& option : layout_.each) {
      for (const NodeId node : cluster_.index().emptiest(option.kind, layout_.all_nodes())) consider(node);
    }
    for (const auto& [gone_by, job] : cluster_.leaving()) {
      if (!has_enough()) consider(*cluster_.find_tenant(job));
    }
    for (const Tenant* passer : cluster_.passers_of(claimant_.job)) consider(*passer);
    gather_youngest();
  }

  void gather_youngest() {
    using Iterator = decltype(Cohort::tenants)::const_reverse_iterator;
    using Rest = std::pair<Iterator, Iterator>;
    const auto is_older = [](const Rest& one, const Rest& other) { return one.first->first < other.first->first; };
    std::priority_queue<Rest, std::vector<Rest>, decltype(is_older)> cohorts;
    for (const auto& [key, cohort] : cluster_.cohorts_in(pool_)) {
      // A cohort can have jobs with and without static GPUs. Only the latter are safe from no guarantee.
      const bool takes_static_gpus = !layout_.rented && layout_.gpus > GpuAmount();
      auto ground = ground_against(*cohort.team, cohort.priority, !layout_.rented);
      if (!ground && !takes_static_gpus) ground = ground_against(*cohort.team, cohort.priority, false);
      if (!ground) continue;
      const Iterator youngest(cohort.tenants.lower_bound({now_ - least_age(*ground) + 1ms, JobId{}}));
      if (youngest != cohort.tenants.rend()) cohorts.emplace(youngest, cohort.tenants.rend());
    }
    while (!cohorts.empty() && !has_enough()) {
      auto [next, end] = cohorts.top();
      cohorts.pop();
      consider(*next->second);
      if (++next != end) cohorts.emplace(next, end);
    }
  }

  bool take_cheapest(std::span<const Option> options, int count) {
    std::set<std::pair<double, NodeId>> offers;
    const auto offer = [&](NodeId node) {
      if (const auto clearing = clear(cluster_.host(node), options)) offers.emplace(clearing->work, node);
    };
    std::ranges::for_each(gathered_, offer);
    while (count > 0 && !offers.empty()) {
      const Host& host = cluster_.host(offers.extract(offers.begin()).value().second);
      const auto clearing = seated_.contains(host.id) ? std::nullopt : clear(host, options);
      if (!clearing) continue;
      take(host, *claim_for(options, host.kind), *clearing);
      --count;
      for (const Candidate& victim : clearing->victims) {
        for (const Seat& seat : victim.tenant->seats) {
          if (!seated_.contains(seat.node)) offer(seat.node);
          gathered_.insert(seat.node);
        }
      }
    }
    return count == 0;
  }

  void take(const Host& host, const Claim& claim, const Clearing& clearing) {
    for (const Candidate& victim : clearing.victims) {
      taken_.insert(victim.tenant);
      eviction_.victims.push_back({.job = victim.tenant->job(), .ground = victim.ground});
    }
    seated_.insert(host.id);
    eviction_.seats.push_back(seat_beside(cluster_, host, load_after_victims(host), claim));
  }

  const Cluster& cluster_;
  const Claimant& claimant_;
  const Layout& layout_;
  const PoolShare& pool_;
  Time now_;

  std::set<NodeId> gathered_;
  /// How many of them could be cleared.
  int viable_ = 0;
  std::set<const Tenant*> taken_;
  std::set<NodeId> seated_;
  Eviction eviction_;
};

}  // namespace

std::optional<Eviction> plan_eviction(const Cluster& cluster, const Claimant& claimant, const Layout& layout, Time now) {
  return Planner(cluster, claimant, layout, now).plan();
}

bool could_clear(const Cluster& cluster, const Claimant& claimant, const Layout& layout, NodeId node, Time now) {
  return Planner(cluster, claimant, layout, now)
      .clear(cluster.host(node), layout.rest.empty() ? layout.each : layout.rest)
      .has_value();
}

}  // namespace weir::schedule
