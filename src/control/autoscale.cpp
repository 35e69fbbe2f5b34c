#include "control/autoscale.hpp"

#include "control/admission.hpp"
#include "control/budgets.hpp"
#include "control/consolidation.hpp"
#include "control/instances.hpp"
#include "control/markets.hpp"
#include "control/nodes.hpp"
#include "control/policies.hpp"
#include "control/reserve.hpp"
#include "model/text.hpp"
#include "scale/gangs.hpp"
#include "schedule/feasibility.hpp"

namespace weir::control {
namespace {

using schedule::Provision;
using schedule::Unserved;

/// Only so many gangs have nodes on their way at once. The rest get theirs when these have started.
constexpr int kMostGangs = 64;

const schedule::PoolPolicy& pool_of(const Unserved& waiting) {
  return waiting.line->lane->pool().policy;
}

const Request& request_of(const Unserved& waiting) {
  return *waiting.line->want().request;
}

const std::string& workspace_of(const Unserved& waiting) {
  return waiting.line->first().terms->workspace;
}

/// One round of decisions about all rented groups.
class Autoscaler {
 public:
  explicit Autoscaler(State& state)
      : state_(state),
        supplies_(current_supplies(state)),
        prospects_(current_prospects(state)),
        waiting_(state.scheduler.unserved()),
        provisions_(waiting_.size()) {}

  void run() {
    // After a launch the next round follows at once, and sees the new nodes as coming.
    for (std::size_t index = 0; index < waiting_.size(); ++index) {
      if (waiting_[index].jobs == 0) continue;
      if (!scale::is_gang(request_of(waiting_[index]), pool_of(waiting_[index]))) {
        add_need(index);
      } else if (provide_gangs(index)) {
        return;
      }
    }
    if (provide_needs()) return;

    std::vector<std::pair<schedule::Line*, Provision>> provisions;
    for (std::size_t index = 0; index < waiting_.size(); ++index) {
      explain(waiting_[index], provisions_[index]);
      provisions.emplace_back(waiting_[index].line, std::move(provisions_[index]));
    }
    state_.wants_pass |= state_.scheduler.provide(std::move(provisions));
    for (const auto& [name, group] : state_.configuration.groups) {
      if (!group.spec.is_rented() || group.spec.is_managed()) continue;
      // The group's sets do not yet show a node that was released in this round.
      if (state_.to_review.empty()) give_back_expired(state_, group, supplies_.at(name), awaited_);
      // Or it would rent again what was just given back to make room.
      if (state_.to_review.empty() && !made_room_.contains(name))
        keep_reserve(state_, group, supplies_.at(name), awaited_);
    }
    if (state_.to_review.empty()) consolidate(state_);
  }

 private:
  void add_need(std::size_t index) {
    const Unserved& waiting = waiting_[index];
    needs_.push_back(
        {.pool = &pool_of(waiting), .demand = request_of(waiting).on_one_node(), .jobs = waiting.jobs});
    need_positions_.push_back(index);
  }

  /// Launches all of these, which are of one group, or none if the workspace cannot pay for them.
  bool launch_for(const Unserved& waiting, std::span<const scale::Launch> launches) {
    const NodeGroup& group = state_.configuration.groups.at(launches.front().group);
    if (!take_money(workspace_of(waiting), group, launches)) {
      unpaid_.insert(waiting.line);
      return false;
    }
    const bool is_for_gang = scale::is_gang(request_of(waiting), pool_of(waiting));
    for (const scale::Launch& each : launches) {
      launch(state_, group, each.offer,
             {.why = is_for_gang ? "for a waiting gang" : "for waiting jobs",
              .rental = {.sponsor = workspace_of(waiting)},
              .reach = is_for_gang ? Reach{} : request_of(waiting).each.reach});
    }
    return true;
  }

  bool take_money(const std::string& workspace, const NodeGroup& group,
                  std::span<const scale::Launch> launches) {
    const auto [entry, is_new] = money_.try_emplace(workspace);
    std::optional<Money>& left = entry->second;
    if (is_new) left = left_for_launches(state_, workspace);
    if (!left) return true;
    Money price;
    for (const scale::Launch& each : launches) price += each.offer.price_per_hour();
    const Money overhead = cost_beyond_jobs(group, price);
    if (overhead > *left && overhead > Money()) return false;
    *left -= overhead;
    return true;
  }

  /// For the jobs so far that take one node each. Returns whether it launched anything.
  bool provide_needs() {
    if (std::exchange(needs_planned_, needs_.size()) == needs_.size()) return false;
    scale::Plan plan = scale::plan_launches(needs_, supplies_);
    for (std::size_t need = 0; need < needs_.size(); ++need) {
      Provision& provision = provisions_[need_positions_[need]] = {.nodes = std::move(plan.awaited[need])};
      for (const auto& [node, jobs] : provision.nodes) {
        provision.jobs += jobs;
        awaited_.insert(node);
      }
    }
    bool has_launched = false;
    for (const scale::Launch& each : plan.launches)
      has_launched |= launch_for(waiting_[need_positions_[each.need]], {&each, 1});
    return has_launched;
  }

  /// Returns whether it launched anything.
  bool provide_gangs(std::size_t index) {
    const auto can_change = [](const auto& group) {
      return group.second.headroom > 0 || !group.second.coming.empty();
    };
    if (gangs_ >= kMostGangs || std::ranges::none_of(supplies_, can_change)) return false;
    // The jobs ahead of it get their nodes first.
    if (provide_needs()) return true;
    const Unserved& waiting = waiting_[index];
    Provision& provision = provisions_[index] = {.gathers = true};
    for (; provision.jobs < waiting.jobs && gangs_ < kMostGangs; ++provision.jobs, ++gangs_) {
      const auto plan =
          scale::plan_gang(request_of(waiting), pool_of(waiting), unawaited_supplies(), ready_nodes());
      if (!plan && launch_first_after_pause(waiting)) return true;
      if (!plan) {
        keep_headroom_for(waiting);
        break;
      }
      if (!plan->launches.empty()) {
        if (launch_for(waiting, plan->launches)) return true;
        break;
      }
      // With all of them ready, it waits for something that no new node would change.
      const auto is_ready = [&](NodeId id) { return is_accepting(state_, state_.nodes.at(id)); };
      if (std::ranges::all_of(plan->nodes, is_ready)) break;
      for (const NodeId node : plan->nodes) provision.nodes[node] = 1;
      awaited_.insert(plan->nodes.begin(), plan->nodes.end());
      for (auto& [name, supply] : supplies_)
        std::erase_if(supply.coming,
                      [&](const scale::OpenNode& node) { return provision.nodes.contains(node.id); });
    }
    provision.gathers = provision.jobs > 0;
    return false;
  }

  /// After a pause a group launches one node at a time, which no plan for a gang would keep to. So this
  /// launches the first of those that the gang needs, and says whether it did.
  bool launch_first_after_pause(const Unserved& gang) {
    const auto is_on_probation = [&](const auto& each) {
      return each.second.boot_failures.paused_until && supplies_.at(each.first).headroom > 0;
    };
    if (std::ranges::none_of(state_.configuration.groups, is_on_probation)) return false;
    ByName<scale::Supply> supplies = unawaited_supplies();
    for (const auto& each : state_.configuration.groups) {
      if (!is_on_probation(each)) continue;
      supplies.at(each.first).headroom = each.second.spec.max_nodes.value_or(0) -
                                         static_cast<int>(state_.groups.at(each.first).nodes.size());
    }
    const auto plan = scale::plan_gang(request_of(gang), pool_of(gang), supplies, ready_nodes());
    return plan && !plan->launches.empty() && launch_for(gang, std::span(plan->launches).first(1));
  }

  /// Of the shapes that the group could run the request on, the one of which it lacks the fewest nodes.
  std::optional<Shape> target_in(const schedule::GroupPolicy& group, const Request& request) const {
    const LiveGroup& live = state_.groups.at(group.name);
    std::optional<Shape> target;
    std::int64_t fewest = 0;
    for (const Shape& shape : prospects_.at(group.name).rentable) {
      const auto spread = spread_over(shape, request);
      if (!spread || spread->all_nodes() > group.most_nodes) continue;
      // For one node any that is large enough will do, so there is nothing to count.
      if (spread->all_nodes() == 1) return shape;
      const std::int64_t lacking =
          spread->all_nodes() - std::ranges::count_if(live.nodes, [&](NodeId id) {
            return !live.released.contains(id) &&
                   scale::can_join(request, state_.shape_of(state_.nodes.at(id)), shape);
          });
      if (target && lacking >= fewest) continue;
      target = shape;
      fewest = lacking;
    }
    return target;
  }

  /// The jobs behind a gang that lacks headroom may rent only nodes that it could use after them.
  void keep_headroom_for(const Unserved& gang) {
    for (const schedule::GroupPolicy& group : pool_of(gang).groups) {
      const auto target = group.rented ? target_in(group, request_of(gang)) : std::nullopt;
      if (!target || !kept_for_.try_emplace(group.name, gang.line->first().job).second) continue;
      scale::Supply& supply = supplies_.at(group.name);
      std::erase_if(supply.offers, [&](const Offer& offer) {
        return !scale::can_join(request_of(gang), supply.shape_of(offer), *target);
      });
    }
  }

  ByName<scale::Supply> unawaited_supplies() const {
    ByName<scale::Supply> supplies = supplies_;
    for (auto& [name, supply] : supplies)
      std::erase_if(supply.coming, [&](const scale::OpenNode& node) { return awaited_.contains(node.id); });
    return supplies;
  }

  ByName<std::vector<scale::OpenNode>> ready_nodes() const {
    ByName<std::vector<scale::OpenNode>> ready;
    for (const auto& [name, group] : state_.configuration.groups) {
      if (!group.spec.is_rented()) continue;
      auto& nodes = ready[name];
      for (const NodeId id : state_.groups.at(name).joined) {
        const LiveNode& node = state_.nodes.at(id);
        if (!awaited_.contains(id) && is_accepting(state_, node)) nodes.push_back(open_node(state_, node));
      }
    }
    return ready;
  }

  /// Says which nodes the line's first jobs wait for, and why nothing is rented for the rest.
  void explain(const Unserved& waiting, Provision& provision) {
    std::vector<std::string> names;
    for (const auto& [id, jobs] : provision.nodes) {
      const LiveNode& node = state_.nodes.at(id);
      if (!is_accepting(state_, node)) names.push_back(node.stored.name);
    }
    if (provision.jobs > 0) {
      std::string message = fmt::format("waiting for {} to be ready", join_some(names));
      for (const schedule::GroupPolicy& group : pool_of(waiting).groups) {
        for (const std::string& refused : cool_downs(state_, state_.configuration.groups.at(group.name)))
          message += "; " + refused;
      }
      provision.wait = std::make_shared<const Wait>(WaitReason::NodeStarting, std::move(message));
    }
    if (unpaid_.contains(waiting.line)) {
      provision.obstacle = std::make_shared<const Wait>(
          WaitReason::Budget,
          fmt::format("workspace {} cannot pay for the boot and the idle time of another node, beside those "
                      "that were rented for it and have run no job",
                      workspace_of(waiting)));
    } else if (provision.jobs < waiting.jobs) {
      const auto [known, is_new] = obstacles_.try_emplace(&waiting.line->want());
      if (is_new) known->second = unblock(waiting);
      provision.obstacle = known->second;
    } else if (waiting.capped_by) {
      provision.obstacle = std::make_shared<const Wait>(
          *waiting.capped_by, waiting.capped_by == WaitReason::Limit
                                  ? "the jobs ahead of it will take its workspace to its maxGpus"
                                  : "its array allows no more elements at once");
    }
  }

  /// Says why nothing is rented for a request, and makes room in a full group if idle nodes fill it.
  std::shared_ptr<const Wait> unblock(const Unserved& waiting) {
    const Request& request = request_of(waiting);
    std::vector<std::string> obstacles;
    WaitReason reason = WaitReason::MaxNodes;
    for (const schedule::GroupPolicy& policy : pool_of(waiting).groups) {
      const int max_nodes = policy.most_nodes.value_or(0);
      if (!policy.rented || !schedule::fits_any(policy.declared, request, std::max(max_nodes, 1))) continue;
      const NodeGroup& group = state_.configuration.groups.at(policy.name);
      const int room = max_nodes - static_cast<int>(state_.groups.at(policy.name).nodes.size());
      if (!schedule::fits_any(policy.declared, request, room)) {
        obstacles.push_back(fmt::format("the group {} is {} its maxNodes of {}", policy.name,
                                        room > 0 ? "too near" : "at", max_nodes));
        make_room(policy, request, waiting.line->first().job);
        continue;
      }
      if (const auto gang = kept_for_.find(policy.name);
          gang != kept_for_.end() && gang->second != waiting.line->first().job) {
        obstacles.push_back(fmt::format("what the group {} has left of its maxNodes is kept for job {}",
                                        policy.name, gang->second));
        continue;
      }
      reason = WaitReason::CannotRent;
      const std::vector<std::string> known = obstacles_to_renting(state_, group);
      std::string_view otherwise = gangs_ >= kMostGangs ? "the gangs ahead of it get their nodes first"
                                                        : "its offers are being fetched";
      if (request.each.reach && state_.groups.at(policy.name).has_offers)
        otherwise = "it sells nothing that the job may use";
      if (group.boot_failures.paused_until) otherwise = "after a pause, one node must boot first";
      obstacles.push_back(
          fmt::format("the group {}: {}", policy.name, known.empty() ? otherwise : join(known, "; ")));
    }
    return obstacles.empty() ? nullptr : std::make_shared<const Wait>(reason, join(obstacles, "; "));
  }

  /// Gives back one idle node that is of no use to `request`, so that one that is can take its place.
  void make_room(const schedule::GroupPolicy& group, const Request& request, JobId job) {
    const LiveGroup& live = state_.groups.at(group.name);
    const auto target = target_in(group, request);
    if (!target || !made_room_.insert(group.name).second || !live.released.empty()) return;
    for (const NodeId id : live.idle) {
      LiveNode& node = state_.nodes.at(id);
      const Shape shape = state_.shape_of(node);
      const bool is_of_use = scale::can_join(request, shape, *target) && is_whole(node.stored) &&
                             std::ssize(device_indexes(node.stored)) >=
                                 devices_of(spread_over(shape, request).value().each.gpus);
      if (awaited_.contains(id) || node.stored.spec.drained || is_of_use) continue;
      release(state_, node, fmt::format("idle, and job {} needs its place for a larger node", job));
      return;
    }
  }

  State& state_;
  ByName<scale::Supply> supplies_;
  const schedule::Prospects prospects_;
  const std::vector<Unserved> waiting_;
  /// One for each of `waiting_`.
  std::vector<Provision> provisions_;
  /// Those of `waiting_` that take one node a job, and their positions there.
  std::vector<scale::Need> needs_;
  std::vector<std::size_t> need_positions_;
  std::size_t needs_planned_ = 0;
  int gangs_ = 0;
  /// By group: the gang that its headroom is kept for.
  ByName<JobId> kept_for_;
  std::map<const schedule::Want*, std::shared_ptr<const Wait>> obstacles_;
  /// By workspace: what it has left for launches, if it has a budget.
  ByName<std::optional<Money>> money_;
  std::set<const schedule::Line*> unpaid_;
  std::set<NodeId> awaited_;
  std::set<std::string_view> made_room_;
};

}  // namespace

void autoscale(State& state) {
  const auto is_rented = [](const auto& group) { return group.second.spec.is_rented(); };
  if (std::ranges::any_of(state.configuration.groups, is_rented)) Autoscaler(state).run();
}

void give_back_idle(State& state) {
  for (const auto& [name, group] : state.configuration.groups) {
    // With nothing on offer, no node goes for being dearer than another.
    if (group.spec.is_rented() && !group.spec.is_managed() && state.to_review.empty())
      give_back_expired(state, group, {}, {});
  }
}

}  // namespace weir::control
