#include "schedule/preemption.hpp"

#include <queue>
#include <unordered_set>

#include "schedule/victims.hpp"

namespace weir::schedule {
namespace {

constexpr int kSpareNodes = 16;
/// How many nodes a survey looks at, besides a few for each that it needs.
constexpr int kEffort = 128;
constexpr int kEffortPerNode = 4;

class Surveyor {
 public:
  Surveyor(const Cluster& cluster, const Bid& bid, const Layout& layout, Time now)
      : cluster_(cluster),
        bid_(bid),
        layout_(layout),
        victims_(cluster, bid, now),
        most_effort_(kEffort + (kEffortPerNode * layout.all_nodes())),
        now_(now) {}

  void add_to(Survey& survey) && {
    for (const Option& option : layout_.each) {
      for (const NodeId node :
           cluster_.index().emptiest(option.kind, layout_.all_nodes() > 1 ? layout_.all_nodes() : 0))
        consider(node);
    }
    if (bid_.senior) {
      for (const auto& [job, passer] : cluster_.passers_of(*bid_.senior)) {
        if (is_done()) break;
        consider(*passer);
      }
    }
    consider_leavers();
    consider_youngest();
    survey.clearable.merge(clearable_);
    survey.effort += static_cast<int>(seen_.size());
    survey.has_plenty |= has_plenty();
    if (has_given_up_ || (is_done() && !has_plenty())) survey.unseen_from = NodeId{};
  }

 private:
  bool has_plenty() const { return whole_parts_ >= layout_.all_nodes() + kSpareNodes; }
  bool is_done() const { return has_plenty() || std::ssize(seen_) >= most_effort_; }

  void consider(NodeId node) {
    if (!seen_.insert(node.value).second) return;
    const Host& host = cluster_.host(node);
    if (!victims_.clear(host, layout_.smallest_part(), {})) return;
    clearable_.insert(node);
    if (layout_.rest.empty() || victims_.clear(host, layout_.each, {})) ++whole_parts_;
  }

  void consider(const Tenant& tenant) {
    for (const Seat& seat : tenant.seats) consider(seat.node);
  }

  /// The latest, whose seats are the least likely to be promised already.
  void consider_leavers() {
    auto each = cluster_.leaving().rbegin();
    for (int count = 0; count < kSpareNodes && each != cluster_.leaving().rend(); ++count)
      consider(*cluster_.find_tenant((each++)->second));
    has_given_up_ = each != cluster_.leaving().rend();
  }

  void consider_youngest() {
    using Iterator = decltype(Cohort::tenants)::const_reverse_iterator;
    using Rest = std::pair<Iterator, Iterator>;
    const auto is_older = [](const Rest& one, const Rest& other) {
      return one.first->first < other.first->first;
    };
    std::priority_queue<Rest, std::vector<Rest>, decltype(is_older)> cohorts;
    for (const auto& [key, cohort] : cluster_.cohorts_in(*bid_.want->pool)) {
      // A cohort can have jobs with and without static GPUs. A guarantee protects only the former.
      const bool takes_static_gpus = !layout_.rented && layout_.gpus > GpuAmount();
      auto ground = victims_.ground_against(*cohort.team, cohort.priority, !layout_.rented);
      if (!ground && !takes_static_gpus)
        ground = victims_.ground_against(*cohort.team, cohort.priority, false);
      if (!ground) continue;
      const Iterator youngest(
          cohort.tenants.lower_bound({now_ - victims_.least_age(*ground) + 1ms, JobId{}}));
      if (youngest != cohort.tenants.rend()) cohorts.emplace(youngest, cohort.tenants.rend());
    }
    while (!cohorts.empty() && !is_done()) {
      auto [next, end] = cohorts.top();
      cohorts.pop();
      consider(*next->second);
      if (++next != end) cohorts.emplace(next, end);
    }
  }

  const Cluster& cluster_;
  const Bid& bid_;
  const Layout& layout_;
  const Victims victims_;
  int most_effort_;
  Time now_;
  std::unordered_set<std::int64_t> seen_;
  std::set<NodeId> clearable_;
  int whole_parts_ = 0;
  bool has_given_up_ = false;
};

class Planner {
 public:
  Planner(const Cluster& cluster, const Bid& bid, std::set<NodeId> nodes, const AccessRule& access, Time now)
      : cluster_(cluster), access_(access), victims_(cluster, bid, now), nodes_(std::move(nodes)) {}

  std::optional<Eviction> plan(const Layout& layout) && {
    if (!take_cheapest(layout.each, layout.nodes)) return std::nullopt;
    if (!layout.rest.empty() && !take_cheapest(layout.rest, 1)) return std::nullopt;
    return std::move(eviction_);
  }

 private:
  std::optional<Clearing> clear(NodeId node, std::span<const Option> options) const {
    const Host* host = seated_.contains(node) ? nullptr : cluster_.find_host(node);
    return host == nullptr ? std::nullopt : victims_.clear(*host, options, access_);
  }

  bool take_cheapest(std::span<const Option> options, int count) {
    std::set<std::tuple<bool, double, NodeId>> offers;
    const auto offer = [&](NodeId node) {
      if (const auto clearing = clear(node, options))
        offers.emplace(clearing->is_reserved, clearing->work, node);
    };
    std::ranges::for_each(nodes_, offer);
    while (count > 0 && !offers.empty()) {
      const Host& host = cluster_.host(std::get<NodeId>(offers.extract(offers.begin()).value()));
      const auto clearing = clear(host.id, options);
      if (!clearing) continue;
      take(host, *claim_for(options, host.kind), *clearing);
      --count;
      for (const Candidate& victim : clearing->victims) {
        for (const Seat& seat : victim.tenant->seats) offer(*nodes_.insert(seat.node).first);
      }
    }
    return count == 0;
  }

  void take(const Host& host, const Claim& claim, const Clearing& clearing) {
    for (const Candidate& victim : clearing.victims) {
      victims_.take(*victim.tenant);
      eviction_.victims.push_back({.job = victim.tenant->job(), .ground = victim.ground});
    }
    seated_.insert(host.id);
    eviction_.seats.push_back(seat_beside(cluster_, host, victims_.load_after(host), claim));
  }

  const Cluster& cluster_;
  const AccessRule& access_;
  Victims victims_;
  std::set<NodeId> nodes_;
  std::set<NodeId> seated_;
  Eviction eviction_;
};

}  // namespace

bool might_preempt(const Bid& bid) {
  const PoolShare& pool = *bid.want->pool;
  const SchedulerSpec& scheduler = pool.policy.scheduler;
  return scheduler.preemption && (bid.priority > pool.lowest_priority || bid.senior ||
                                  (scheduler.time_slice.length && !bid.has_run) || bid.is_guaranteed());
}

bool is_clearable(const Cluster& cluster, const Bid& bid, NodeId node, Time now) {
  const Victims victims(cluster, bid, now);
  const Host* host = cluster.find_host(node);
  return host != nullptr && std::ranges::any_of(bid.want->layouts, [&](const Layout& layout) {
           return victims.clear(*host, layout.smallest_part(), {}).has_value();
         });
}

Survey survey(const Cluster& cluster, const Bid& bid, Time now) {
  Survey found;
  for (const Layout& layout : bid.want->layouts) Surveyor(cluster, bid, layout, now).add_to(found);
  return found;
}

Survey sweep(const Cluster& cluster, const Bid& bid, NodeId from, Time now) {
  Survey found;
  auto node = cluster.node_ids().lower_bound(from);
  for (; node != cluster.node_ids().end() && found.effort < kEffort; ++node, ++found.effort) {
    if (is_clearable(cluster, bid, *node, now)) found.clearable.insert(*node);
  }
  if (node != cluster.node_ids().end()) found.unseen_from = *node;
  return found;
}

std::optional<Eviction> plan_eviction(const Cluster& cluster, const Bid& bid, const std::set<NodeId>& nodes,
                                      const AccessRule& access, Time now) {
  for (const Layout& layout : bid.want->layouts) {
    if (std::ssize(nodes) < layout.all_nodes() || !(layout.rented || bid.may_own())) continue;
    if (auto eviction = Planner(cluster, bid, nodes, access, now).plan(layout)) return eviction;
  }
  return std::nullopt;
}

}  // namespace weir::schedule
