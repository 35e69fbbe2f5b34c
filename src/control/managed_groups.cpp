#include "control/managed_groups.hpp"

#include "control/admission.hpp"
#include "control/budgets.hpp"
#include "control/dependents.hpp"
#include "control/groups.hpp"
#include "control/handovers.hpp"
#include "control/instances.hpp"
#include "control/markets.hpp"
#include "control/nodes.hpp"
#include "control/policies.hpp"
#include "control/reserve.hpp"
#include "model/text.hpp"

namespace weir::control {
namespace {

constexpr Duration kLookWhileChanging = 2s;
constexpr Duration kLookAtRest = 30s;
/// For one that Weir does not know to exist. A restore may have lost that, or a former leader may create it
/// late.
constexpr Duration kLookWhileAbsent = 5min;
/// A node that is ready for this long, and is not given the pods that it was rented for, never will be.
constexpr Duration kTimeToBind = 5min;
/// What the smallest of EKS's nodes leave to jobs.
constexpr int kMostPods = 8;

std::optional<Time> bursts_at(const State& state, const Job& job) {
  const std::optional<Duration> after = burst_after(state, job.spec()).length;
  if (!job.attempts.back().handover->may_own) return state.now;
  const Time since = job.attempts.size() > 1 ? job.attempts.back().assigned_at : job.submission->submitted_at;
  return Timeout{after}.from(since);
}

/// One round of decisions about one group.
class Sizer {
 public:
  Sizer(State& state, LiveEngine& engine, const NodeGroup& group)
      : state_(state), engine_(engine), group_(group), open_(open_markets(state, group)) {
    for (const NodeId id : state.groups.at(group.metadata.name).nodes) {
      const LiveNode& node = state.nodes.at(id);
      const engine::Node* known = member_in(engine, node);
      const bool is_sick = node.stored.ready_at && (known == nullptr || !known->trouble.empty());
      if (!node.stored.released_because && !node.retiring && !is_sick) loads_[id] = node.used;
    }
  }

  void run(Alarm& alarm) {
    for (Job* job : wanting(alarm)) provide(*job);
    give_up_on_unused(alarm);
    if (!state_.to_review.empty()) return;
    const scale::Supply supply = current_supplies(state_).at(group_.metadata.name);
    give_back_expired(state_, group_, supply, awaited_);
    if (state_.to_review.empty()) keep_reserve(state_, group_, supply, awaited_);
  }

 private:
  /// The more urgent first, and then the larger.
  std::vector<Job*> wanting(Alarm& alarm) {
    std::vector<Job*> jobs;
    for (auto& [id, live] : engine_.handovers) {
      Job& job = state_.jobs.at(live.job);
      const Handover& handover = job.attempts.back().handover.value();
      if (handover.group != group_.metadata.name) continue;
      live.awaited.clear();
      if (live.report.lacks_room && job.state != JobState::Stopping && !handover.is_withdrawn &&
          alarm.due(bursts_at(state_, job)))
        jobs.push_back(&job);
    }
    std::ranges::stable_sort(jobs, std::greater(), [](const Job* job) {
      const Claim& claim = job->attempts.back().ranks.front().claim;
      return std::tuple(job->spec().priority, claim.gpus, claim.memory, claim.cpus);
    });
    return jobs;
  }

  void provide(Job& job) {
    LiveHandover& live = handover_of(state_, job);
    const Attempt& attempt = job.attempts.back();
    const Claim& claim = attempt.ranks.front().claim;
    const auto placed =
        std::ranges::count_if(live.report.nodes, [](const std::string& node) { return !node.empty(); });
    const auto needed =
        static_cast<std::size_t>(std::max<std::int64_t>(std::ssize(attempt.ranks) - placed, 0));
    std::vector<NodeId> nodes;
    for (const auto& [id, load] : loads_) {
      const bool has_peer =
          attempt.ranks.size() > 1 && std::ranges::count(attempt.ranks, id, &Rank::node) > 0;
      if (nodes.size() < needed && !has_peer && is_within(state_.nodes.at(id).stored.shape(), load + claim) &&
          (load + claim).auxiliary_places <= kMostPods)
        nodes.push_back(id);
    }
    if (nodes.size() < needed && !grow(job, static_cast<std::int64_t>(needed - nodes.size()), nodes)) return;
    for (const NodeId id : nodes) loads_[id] += claim;
    awaited_.insert(nodes.begin(), nodes.end());
    live.awaited = std::move(nodes);
  }

  /// Launches all of a job's missing nodes, or none. After a pause they come one at a time.
  bool grow(Job& job, std::int64_t missing, std::vector<NodeId>& nodes) {
    // An engine that cannot list or cordon nodes could not give them back.
    const bool can_grow = engine_.warning.empty() && !open_.empty() &&
                          is_within(open_.front()->shape, job.attempts.back().ranks.front().claim);
    const std::int64_t at_once = std::min<std::int64_t>(missing, headroom(state_, group_));
    const std::int64_t in_group = std::ssize(state_.groups.at(group_.metadata.name).nodes);
    if (!can_grow || in_group + missing > group_.spec.max_nodes || (at_once == 0 && nodes.empty()))
      return false;
    // What it reserved may have gone on nodes that failed. Back in Weir's queue, it has to be paid for
    // afresh.
    if (at_once > 0 && !can_pay_for(state_, job.spec().workspace, group_, missing)) {
      withdraw_from_engine(state_, job);
      return false;
    }
    for (std::int64_t count = 0; count < at_once; ++count) {
      nodes.push_back(launch(state_, group_, open_.front()->offer,
                             {.why = "for waiting pods", .rental = {.sponsor = job.spec().workspace}}));
      // Until it is reviewed, so that the next job does not take its place after a pause.
      state_.groups.at(group_.metadata.name).coming.insert(nodes.back());
    }
    return true;
  }

  /// Whether all the nodes that a job waits for have been ready for long enough to be given its pods.
  bool is_overdue(const LiveHandover& live, Alarm& alarm) const {
    Time since = state_.jobs.at(live.job).attempts.back().assigned_at;
    for (const NodeId id : live.awaited) {
      const std::optional<Time> ready_at = state_.nodes.at(id).stored.ready_at;
      if (!ready_at) return false;
      since = std::max(since, *ready_at);
    }
    return alarm.due(since + kTimeToBind);
  }

  /// As when a taint or a selector keeps the pods away. Without this, the node would be kept for ever.
  void give_up_on_unused(Alarm& alarm) {
    for (const NodeId id : awaited_) {
      LiveNode& node = state_.nodes.at(id);
      const std::optional<Time> idle_since = node.stored.idle_since;
      if (!idle_since || !alarm.due(std::max(*idle_since, state_.started_at) + kTimeToBind)) continue;
      const auto is_old = [&](const auto& each) {
        return std::ranges::count(each.second.awaited, id) > 0 && is_overdue(each.second, alarm);
      };
      if (std::ranges::none_of(engine_.handovers, is_old)) continue;
      const std::string reason = "Kubernetes does not give it the pods that wait for it";
      note_boot_failure(state_, node.stored, reason);
      release(state_, node, reason);
    }
  }

  State& state_;
  LiveEngine& engine_;
  const NodeGroup& group_;
  const std::vector<const Market*> open_;
  /// Of the nodes that take pods, or will.
  std::map<NodeId, Claim> loads_;
  std::set<NodeId> awaited_;
};

effect::ResizeGroup wanted_of(const State& state, const NodeGroup& group) {
  effect::ResizeGroup wanted{.group = group.metadata.name, .is_wanted = group.phase != Phase::Deleting};
  for (const NodeId id : state.groups.at(wanted.group).nodes) {
    const LiveNode& node = state.nodes.at(id);
    const Node& stored = node.stored;
    if (stored.instance && node.is_cleared) {
      wanted.to_terminate.push_back(stored.instance->id);
    } else if (stored.instance || (!stored.released_because && state.renting.stopped_by.empty())) {
      ++wanted.size;
    }
  }
  return wanted;
}

LiveNode* node_for(State& state, const NodeGroup& group, const Instance& member) {
  if (LiveNode* known = find_node(state, state.nodes_by_instance, member.id)) return known;
  const LiveGroup& live = state.groups.at(group.metadata.name);
  if (member.state >= InstanceState::Terminating) return nullptr;
  for (const NodeId id : live.nodes) {
    if (LiveNode& node = state.nodes.at(id); !node.stored.instance && member.state == InstanceState::Running)
      return &node;
  }
  const auto priced = std::ranges::find_if(
      live.markets, [](const Market& each) { return each.offer.type.price_per_hour.has_value(); });
  if (priced == live.markets.end()) return nullptr;
  return &state.nodes.at(launch(state, group, priced->offer, {.why = "since its provider has added it"}));
}

}  // namespace

const Pool* pool_over(const State& state, std::string_view group) {
  const std::vector<std::string> pools = pools_over(state, group);
  return pools.empty() ? nullptr : &state.configuration.pools.at(pools.front());
}

void size_groups(State& state, const Pool& pool, Alarm& alarm) {
  LiveEngine& engine = state.engines.at(pool.metadata.name);
  if (!engine.is_ready()) return;
  for (const std::string& name : pool.spec.node_groups) {
    Sizer(state, engine, state.configuration.groups.at(name)).run(alarm);
    // The engine hears of each once at once, and then with every round.
    for (const NodeId id : state.groups.at(name).released) {
      LiveNode& node = state.nodes.at(id);
      engine.has_news |= node.stored.instance && !std::exchange(node.is_leaving_known, true);
    }
  }
}

void tend_managed_group(State& state, NodeGroup& group, Alarm& alarm) {
  LiveGroup& live = state.groups.at(group.metadata.name);
  effect::ResizeGroup wanted = wanted_of(state, group);
  std::tuple gist(wanted.size, wanted.to_terminate, group.metadata.resource_version, wanted.is_wanted);
  const bool is_news = gist != live.last_resize && !live.resize_asked_at && live.resize_calls.failures == 0;
  if (!is_news && !alarm.due(live.resize_calls.next_at)) return;
  if (!live.nodes.empty() && !std::exchange(group.may_exist, true)) state.save(group);
  wanted.spec = group.spec;
  live.last_resize = std::move(gist);
  live.resize_asked_at = state.now;
  state.ask(site_of(group.spec), std::move(wanted), live.resize_calls);
  // One call may start as late as the timeout allows, and take as long again. No two must overlap.
  live.resize_calls.next_at += kProviderCallTimeout;
  alarm.ring_at(live.resize_calls.next_at);
}

void note_members(State& state, const Pool& pool, std::span<const std::string> cleared) {
  const LiveEngine& engine = state.engines.at(pool.metadata.name);
  for (const std::string& id : cleared) {
    LiveNode* node = find_node(state, state.nodes_by_instance, id);
    if (node != nullptr && node->stored.released_because) node->is_cleared = true;
  }
  for (const std::string& name : pool.spec.node_groups) {
    for (const NodeId id : state.groups.at(name).coming) {
      LiveNode& node = state.nodes.at(id);
      Node& stored = node.stored;
      const engine::Node* known = member_in(engine, node);
      if (stored.ready_at || known == nullptr || !known->trouble.empty() ||
          known->shape.gpus.count < stored.shape().gpus.count)
        continue;
      finish_boot(state, node);
      stored.ready_at = state.now;
      if (node.attempts.empty()) stored.idle_since = state.now;
      state.save(node);
    }
  }
}

std::vector<std::string> leaving_instances(const State& state, const Pool& pool) {
  std::vector<std::string> instances;
  for (const std::string& name : pool.spec.node_groups) {
    for (const NodeId id : state.groups.at(name).nodes) {
      const LiveNode& node = state.nodes.at(id);
      if (node.stored.instance && (node.stored.released_because || node.retiring) && !node.is_cleared)
        instances.push_back(node.stored.instance->id);
    }
  }
  return instances;
}

const engine::Node* member_in(const LiveEngine& engine, const LiveNode& node) {
  if (!engine.survey || !node.stored.instance) return nullptr;
  const auto found = engine.members.find(node.stored.instance->id);
  return found == engine.members.end() ? nullptr : &engine.survey->nodes[found->second];
}

bool has_node_coming(const State& state, const Job& job) {
  return !handover_of(state, job).awaited.empty();
}

std::optional<Wait> why_no_new_node(const State& state, const Job& job) {
  const LiveHandover& live = handover_of(state, job);
  const auto group = state.configuration.groups.find(job.attempts.back().handover->group);
  if (group == state.configuration.groups.end() || !live.report.lacks_room ||
      job.attempts.back().handover->is_withdrawn)
    return std::nullopt;
  const std::string& trouble = state.groups.at(group->first).resize_calls.error;
  if (has_node_coming(state, job)) {
    std::vector<std::string> names;
    for (const NodeId id : live.awaited) {
      if (const auto node = state.nodes.find(id); node != state.nodes.end())
        names.push_back(node->second.stored.name);
    }
    return Wait{.reason = WaitReason::NodeStarting,
                .message = fmt::format("waiting for {} to be ready{}{}", join_some(names),
                                       trouble.empty() ? "" : "; the provider says: ", trouble)};
  }
  if (const auto at = bursts_at(state, job); at > state.now)
    return Wait{.reason = WaitReason::Engine,
                .message = fmt::format("by its burstAfter it may rent from {}", *at)};
  if (const std::string& warning = state.engines.at(job.spec().pool).warning; !warning.empty())
    return Wait{.reason = WaitReason::CannotRent, .message = "no node is added while this lasts: " + warning};
  if (const auto obstacles = obstacles_to_renting(state, group->second); !obstacles.empty())
    return Wait{.reason = WaitReason::CannotRent,
                .message = fmt::format("the group {}: {}", group->first, join(obstacles, "; "))};
  return Wait{.reason = WaitReason::MaxNodes,
              .message = fmt::format("the group {} is at or near its maxNodes", group->first)};
}

void observe(State& state, const observation::GroupResized& resized) {
  const auto found = state.configuration.groups.find(resized.group);
  if (found == state.configuration.groups.end()) return;
  NodeGroup& group = found->second;
  LiveGroup& live = state.groups.at(resized.group);
  if (live.resize_asked_at != resized.asked_at) return;
  live.resize_asked_at.reset();
  state.wants_pass = true;
  if (!resized.answer) return note_failure(state, live.resize_calls, resized.answer.error());

  const ManagedGroup& managed = *resized.answer;
  std::set<NodeId> missing = live.nodes;
  for (Instance member : managed.members) {
    LiveNode* node = node_for(state, group, member);
    if (node == nullptr) continue;
    missing.erase(node->stored.id);
    member.token = node->stored.launch.value().token;
    node->is_cleared |= member.state >= InstanceState::Terminating;
    learn(state, node->stored.launch.value().site(), member);
  }
  for (const NodeId id : missing) {
    LiveNode& node = state.nodes.at(id);
    // An intent is over only once the group has been told of that.
    const bool is_dropped = node.stored.released_because && managed.is_sized &&
                            std::get<int>(live.last_resize) == wanted_of(state, group).size;
    if (node.stored.instance) {
      instance_is_gone(state, node, state.now, "its instance has left its group");
    } else if (is_dropped) {
      bury(state, node, state.now,
           "its instance never appeared" + (managed.issues.empty() ? "" : ": " + managed.issues));
    }
  }
  if (const Pool* pool = pool_over(state, resized.group); pool != nullptr && !live.coming.empty())
    state.engines.at(pool->metadata.name).has_news = true;
  const bool may_exist = managed.exists || !live.nodes.empty();
  if (std::exchange(group.may_exist, may_exist) != may_exist) state.save(group);
  const bool is_at_rest =
      managed.is_sized && live.coming.empty() && live.released.empty() && group.phase != Phase::Deleting;
  const Duration pause_at_rest = may_exist ? kLookAtRest : kLookWhileAbsent;
  live.resize_calls = {.next_at = state.now + (is_at_rest ? pause_at_rest : kLookWhileChanging),
                       .error = managed.issues};
}

}  // namespace weir::control
