#include "schedule/pass.hpp"

#include <limits>
#include <queue>

#include "schedule/feasibility.hpp"

namespace weir::schedule {
namespace {

class Pass {
 public:
  Pass(NodeIndex& nodes, const Policies& policies) : nodes_(nodes), policies_(policies) {}

  std::vector<Assignment> run(Queue& queue) && {
    for (Queue::Entry* entry : queue.in_order()) take_awaited_nodes(entry->first, entry->second);

    const auto goes_after = [](const Queue::Entry* one, const Queue::Entry* other) {
      return goes_before(other, one);
    };
    std::priority_queue fronts(goes_after, queue.in_order());
    while (!fronts.empty()) {
      Queue::Entry* front = fronts.top();
      fronts.pop();
      if (start_first(front->first, front->second) && !front->second.jobs.empty()) fronts.push(front);
    }
    return std::move(assignments_);
  }

 private:
  void assign(Line& line, const Fit& fit) {
    nodes_.take(fit);
    assignments_.push_back(
        {.job = line.jobs.extract(line.jobs.begin()).value(), .node = fit.node, .claim = fit.claim});
    if (line.allowance) --*line.allowance;
  }

  void take_awaited_nodes(const LineKey& key, Line& line) {
    line.awaited_through.reset();
    int unprovided = line.eligible();
    for (auto [node, jobs] : std::exchange(line.awaited, {})) {
      unprovided -= jobs;
      const auto wants_it = [&](const LineKey* ahead) { return fit_on(node, *ahead).has_value(); };
      if (std::ranges::any_of(unprovided_, wants_it)) continue;
      for (; jobs > 0 && line.eligible() > 0; --jobs) {
        const auto fit = fit_on(node, key);
        if (!fit) break;
        assign(line, *fit);
      }
    }
    if (unprovided > 0) unprovided_.push_back(&key);
  }

  std::optional<Fit> fit_on(NodeId node, const LineKey& key) const {
    const PoolPolicy& pool = policies_.at(key.pool);
    const Search search{
        .demand = key.demand, .auxiliary_places = pool.auxiliary_places, .reserved = reserved_};
    for (const GroupPolicy& group : pool.groups) {
      if (auto fit = nodes_.fit_on(node, group.name, search)) return fit;
    }
    return std::nullopt;
  }

  /// Starts the line's first job, or says why the line waits.
  bool start_first(const LineKey& key, Line& line) {
    if (line.eligible() == 0) {
      set_wait(line, {.reason = WaitReason::ArrayLimit,
                      .message = "as many elements of its array run as it allows"});
      return false;
    }
    const PoolPolicy& pool = policies_.at(key.pool);
    const Search search{
        .demand = key.demand, .auxiliary_places = pool.auxiliary_places, .reserved = reserved_};
    if (const auto fit = find_node(pool, search)) {
      assign(line, *fit);
      return true;
    }
    set_wait(line, why_waiting(pool, key.demand));
    if (line.wait->reason != WaitReason::Infeasible && should_reserve(pool, key.demand))
      reserve(pool, key.demand, *line.jobs.begin());
    return false;
  }

  static void set_wait(Line& line, Wait wait) { line.wait = std::make_shared<const Wait>(std::move(wait)); }

  std::optional<Fit> find_node(const PoolPolicy& pool, const Search& search) const {
    std::optional<Fit> best;
    bool best_is_rented = false;
    for (const GroupPolicy& group : pool.groups) {
      const auto fit = nodes_.best_fit(group.name, search);
      if (!fit) continue;
      if (!best ||
          std::tie(group.rented, fit->left, fit->node) < std::tie(best_is_rented, best->left, best->node)) {
        best = fit;
        best_is_rented = group.rented;
      }
    }
    return best;
  }

  Wait why_waiting(const PoolPolicy& pool, const Demand& demand) const {
    const auto fit =
        reserved_.empty()
            ? std::nullopt
            : find_node(pool, {.demand = demand, .auxiliary_places = pool.auxiliary_places, .reserved = {}});
    if (!fit) return why_no_room(demand, pool, nodes_);
    return {.reason = WaitReason::Priority,
            .message = fmt::format("the room for it is held for job {}, which is ahead in the queue",
                                   holders_.at(fit->node))};
  }

  bool should_reserve(const PoolPolicy& pool, const Demand& demand) const {
    if (pools_with_reservation_.contains(pool.name)) return false;
    const auto obtainable = [&](const GroupPolicy& group) { return fits_any(group.obtainable, demand); };
    if (std::ranges::any_of(pool.groups, obtainable)) return false;
    // Holding back jobs with GPUs would not free an auxiliary place.
    const Search any_place{
        .demand = demand, .auxiliary_places = std::numeric_limits<int>::max(), .reserved = reserved_};
    return !demand.is_auxiliary() || !find_node(pool, any_place);
  }

  void reserve(const PoolPolicy& pool, const Demand& demand, JobId job) {
    // A node that is too small will do if, once idle, it can be given back for one that is large enough.
    std::optional<NodeId> best;
    std::pair<bool, Slack> best_nearness;
    for (const GroupPolicy& group : pool.groups) {
      const bool replaceable = fits_any(group.rentable, demand);
      for (const auto& [shape, accepting] : nodes_.shapes(group.name)) {
        const bool large_enough = claim_on(shape, demand).has_value();
        const auto found =
            large_enough || replaceable ? nodes_.emptiest(group.name, shape, reserved_) : std::nullopt;
        if (!found) continue;
        const auto& [slack, node] = *found;
        const std::pair nearness(large_enough, slack);
        if (!best || nearness > best_nearness || (nearness == best_nearness && node < *best)) {
          best = node;
          best_nearness = nearness;
        }
      }
    }
    if (!best) return;
    reserved_.insert(*best);
    holders_.emplace(*best, job);
    pools_with_reservation_.insert(pool.name);
  }

  NodeIndex& nodes_;
  const Policies& policies_;
  std::vector<Assignment> assignments_;
  /// The lines so far that have jobs for which no node is on its way.
  std::vector<const LineKey*> unprovided_;
  std::set<NodeId> reserved_;
  std::map<NodeId, JobId> holders_;
  std::set<std::string_view> pools_with_reservation_;
};

}  // namespace

std::vector<Assignment> run_pass(Queue& queue, NodeIndex& nodes, const Policies& policies) {
  return Pass(nodes, policies).run(queue);
}

}  // namespace weir::schedule
