#include "control/autoscale.hpp"

#include <numeric>

#include "control/groups.hpp"
#include "control/instances.hpp"
#include "control/nodes.hpp"
#include "control/policies.hpp"
#include "model/text.hpp"
#include "schedule/feasibility.hpp"

namespace weir::control {
namespace {

using Line = schedule::Queue::Entry;

/// One round of decisions about all rented groups.
class Autoscaler {
 public:
  explicit Autoscaler(State& state)
      : state_(state), supplies_(current_supplies(state)), policies_(current_policies(state, supplies_)) {}

  void run() {
    std::vector<Line*> lines;
    std::vector<scale::Need> needs;
    for (Line* line : state_.queue.in_order()) {
      const schedule::PoolPolicy& pool = policies_.at(line->first.pool);
      const auto may_rent = [](const schedule::GroupPolicy& group) { return group.rented; };
      if (line->second.eligible() == 0 || line->second.wait->reason == WaitReason::Infeasible ||
          std::ranges::none_of(pool.groups, may_rent))
        continue;
      lines.push_back(line);
      needs.push_back({.pool = &pool, .demand = line->first.demand, .jobs = line->second.eligible()});
    }
    scale::Plan plan = scale::plan_launches(needs, supplies_);
    for (const scale::Launch& each : plan.launches) {
      launch(state_, state_.configuration.groups.at(each.group), each.offer, "for waiting jobs");
    }
    // The next round follows at once, and sees these nodes as coming.
    if (!plan.launches.empty()) return;

    for (std::size_t index = 0; index < lines.size(); ++index) {
      if (await(lines[index]->second, std::move(plan.awaited[index])) < needs[index].jobs)
        unblock(*lines[index]);
    }
    for (const auto& [name, group] : state_.configuration.groups) {
      if (!group.spec.is_rented()) continue;
      give_back_expired(group);
      keep_minimum(group);
    }
  }

 private:
  /// Tells the line's first jobs which nodes they wait for, and returns how many jobs that is.
  int await(schedule::Line& line, std::map<NodeId, int> nodes) {
    int jobs = 0;
    std::vector<std::string> names;
    for (const auto& [node, room] : nodes) {
      jobs += room;
      awaited_.insert(node);
      names.push_back(state_.nodes.at(node).stored.name);
    }
    line.awaited = std::move(nodes);
    if (jobs == 0) return 0;
    line.awaited_through = *std::next(line.jobs.begin(), jobs - 1);
    line.awaited_wait = std::make_shared<const Wait>(
        WaitReason::NodeStarting, fmt::format("waiting for {} to be ready", join_some(names)));
    if (jobs == line.allowance)
      line.wait =
          std::make_shared<const Wait>(WaitReason::ArrayLimit, "its array allows no more elements at once");
    return jobs;
  }

  /// Says why nothing is rented for the rest of a line, and makes room in a full group if idle nodes fill it.
  void unblock(Line& line) {
    const Demand& demand = line.first.demand;
    std::vector<std::string> obstacles;
    WaitReason reason = WaitReason::MaxNodes;
    for (const schedule::GroupPolicy& policy : policies_.at(line.first.pool).groups) {
      if (!policy.rented || !schedule::fits_any(policy.declared, demand)) continue;
      const NodeGroup& group = state_.configuration.groups.at(policy.name);
      const int max_nodes = group.spec.max_nodes.value_or(0);
      if (std::ssize(state_.groups.at(policy.name).nodes) >= max_nodes) {
        obstacles.push_back(fmt::format("the group {} is at its maxNodes of {}", policy.name, max_nodes));
        if (schedule::fits_any(policy.rentable, demand)) make_room(group, demand, *line.second.jobs.begin());
        continue;
      }
      reason = WaitReason::CannotRent;
      const std::vector<std::string> known = obstacles_to_renting(state_, group);
      const std::string_view otherwise = group.boot_failures.paused_until
                                             ? "after a pause, one node must boot first"
                                             : "its offers are being fetched";
      obstacles.push_back(
          fmt::format("the group {}: {}", policy.name, known.empty() ? otherwise : join(known, "; ")));
    }
    if (obstacles.empty()) return;
    line.second.wait = std::make_shared<const Wait>(reason, join(obstacles, "; "));
  }

  /// Gives back one idle node that is too small for `demand`, so that one that is large enough can take its
  /// place.
  void make_room(const NodeGroup& group, const Demand& demand, JobId job) {
    const LiveGroup& live = state_.groups.at(group.metadata.name);
    if (!live.released.empty() || !made_room_.insert(group.metadata.name).second) return;
    for (const NodeId id : live.idle) {
      LiveNode& node = state_.nodes.at(id);
      if (awaited_.contains(id) || node.stored.spec.drained ||
          (claim_on(node.stored.shape(), demand) && is_whole(node.stored)))
        continue;
      release(state_, node, fmt::format("idle, and job {} needs its place for a larger node", job));
      return;
    }
  }

  void give_back_expired(const NodeGroup& group) {
    const LiveGroup& live = state_.groups.at(group.metadata.name);
    // The group's sets do not yet show a node that `make_room` released.
    if (!state_.to_review.empty()) return;
    int spare = live.kept_nodes() - group.spec.min_nodes;
    for (auto id = live.expired.begin(); spare > 0 && id != live.expired.end(); ++id) {
      if (awaited_.contains(*id)) continue;
      release(
          state_, state_.nodes.at(*id),
          fmt::format("idle for the scaleDownAfter of {}", group.spec.scale_down_after.value_or(Timeout{})));
      --spare;
    }
  }

  void keep_minimum(const NodeGroup& group) {
    const scale::Supply& supply = supplies_.at(group.metadata.name);
    const int missing =
        std::min(group.spec.min_nodes - state_.groups.at(group.metadata.name).kept_nodes(), supply.headroom);
    if (supply.offers.empty()) return;
    const Offer& cheapest = *std::ranges::min_element(supply.offers, {}, &Offer::price_per_hour);
    for (int count = 0; count < missing; ++count) launch(state_, group, cheapest, "to keep minNodes");
  }

  State& state_;
  const ByName<scale::Supply> supplies_;
  const schedule::Policies policies_;
  std::set<NodeId> awaited_;
  std::set<std::string_view> made_room_;
};

/// The `count` nodes of the group that are cheapest to lose: not yet ready, or else with the fewest GPUs in
/// use.
std::set<NodeId> least_useful(const State& state, const LiveGroup& group, int count) {
  std::vector<NodeId> kept;
  std::ranges::set_difference(group.nodes, group.released, std::back_inserter(kept));
  std::ranges::stable_sort(kept, {}, [&](NodeId id) {
    const LiveNode& node = state.nodes.at(id);
    return std::tuple(node.stored.ready_at.has_value(), node.used.gpus, node.attempts.size());
  });
  return {kept.begin(), kept.begin() + count};
}

}  // namespace

void shed_surplus(State& state) {
  for (const auto& [name, group] : state.configuration.groups) {
    if (!group.spec.is_rented()) continue;
    LiveGroup& live = state.groups.at(name);
    const int max_nodes = group.spec.max_nodes.value_or(0);
    const int excess = std::max(live.kept_nodes() - max_nodes, 0);
    if (std::ssize(live.surplus) != excess) {
      state.to_review.insert(live.surplus.begin(), live.surplus.end());
      live.surplus = least_useful(state, live, excess);
      state.to_review.insert(live.surplus.begin(), live.surplus.end());
    }
    for (const NodeId id : live.surplus) {
      LiveNode& node = state.nodes.at(id);
      if (node.attempts.empty())
        release(state, node, fmt::format("over the group's maxNodes of {}", max_nodes));
    }
  }
}

void autoscale(State& state) {
  const auto is_rented = [](const auto& group) { return group.second.spec.is_rented(); };
  if (std::ranges::any_of(state.configuration.groups, is_rented)) Autoscaler(state).run();
}

}  // namespace weir::control
