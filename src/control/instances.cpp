#include "control/instances.hpp"

#include "control/books.hpp"
#include "control/dependents.hpp"
#include "control/groups.hpp"
#include "control/lifecycle.hpp"
#include "control/lookup.hpp"
#include "control/markets.hpp"
#include "control/nodes.hpp"
#include "control/retirement.hpp"
#include "control/sweeps.hpp"
#include "model/text.hpp"

namespace weir::control {
namespace {

/// Clouds honour an idempotency token for a limited and partly undocumented time.
constexpr Duration kRetryWindow = 2min;
/// The longest that a provider is expected to hide a new instance.
constexpr Duration kSettlingPeriod = 5min;
/// After a restart, agents that booted meanwhile need a moment to be heard.
constexpr Duration kTimeToDial = 1min;

/// No call to create the node's instance is made, or still under way, after this.
Time last_call_at(const Node& node) {
  return node.created_at + kRetryWindow + kProviderCallTimeout;
}

void open_books_once(State& state, LiveNode& node, Time launched_at) {
  const Node& stored = node.stored;
  if (stored.books) return;
  open_books(node, stored.launch.value().type().price().value(),
             std::clamp(launched_at, stored.created_at, state.now));
  state.save(node);
}

/// Counts a node that ends before it was ready against its group.
void note_early_end(State& state, const LiveNode& node, std::string_view reason) {
  if (node.stored.ready_at || node.stored.released_because || node.stored.rental.is_reclaimed) return;
  note_boot_failure(state, node.stored, reason);
}

void watch_boot(State& state, LiveNode& node, Alarm& alarm) {
  const auto timeout = state.group_spec(node).boot_timeout.value_or(Timeout{}).length;
  if (node.stored.ready_at || node.stored.released_because || !timeout) return;
  if (!alarm.due(
          std::max(node.stored.created_at + *timeout, state.started_at + std::min(*timeout, kTimeToDial))))
    return;
  std::string reason = fmt::format("not ready within the bootTimeout of {}", *timeout);
  if (const auto stage = pending_stage(node.stored)) {
    reason += fmt::format(", since its {} scripts have not finished", *stage);
  } else if (node.stored.registration) {
    reason += ", since it reports too few GPUs";
  }
  note_early_end(state, node, reason);
  release(state, node, std::move(reason));
}

/// Keeps the time at which the provider would release the instance beyond all that its node may need.
void renew_switch(State& state, LiveNode& node, Alarm& alarm) {
  constexpr Duration kInterval = 1h;
  // How long a job without a time limit may outlive the server.
  constexpr Duration kUnlimited = 7 * 24h;
  const Node& stored = node.stored;
  const LaunchRequest& request = stored.launch.value();
  if (!has_dead_mans_switch(request) || !stored.instance || stored.released_because) return;
  Duration busy_for{};
  for (const auto& [attempt, id] : node.attempts) {
    const Job& job = state.jobs.at(id);
    const Time limit_at = job.attempts.back().assigned_at + job.spec().limit().value_or(0ms);
    busy_for = std::max(busy_for,
                        job.spec().limit() ? limit_at + job.attempts.back().grace - state.now : kUnlimited);
  }
  const Time needed = state.now + busy_for + request.orphan_after().length.value_or(0ms) + kInterval;
  if (node.releases_at > needed && node.releases_at <= needed + 2 * kInterval) {
    alarm.ring_at(state.now + (node.releases_at.value_or(needed) - needed));
    return;
  }
  if (!alarm.due(node.renewal_calls.next_at)) return;
  state.ask(request.site(),
            effect::RenewInstance{.instance_id = stored.instance->id, .until = needed + kInterval},
            node.renewal_calls);
  alarm.ring_at(node.renewal_calls.next_at);
}

std::vector<Offer> alternatives_to(const State& state, const NodeGroup& group, const Offer& offer,
                                   const std::optional<Reach>& reach) {
  std::vector<Offer> alternatives;
  if (offer.purchase != Purchase::Spot || !group.spec.spot || !group.spec.spot->allocation_strategy)
    return alternatives;
  for (const Market* market : open_markets(state, group)) {
    const Offer& other = market->offer;
    if (other.purchase == Purchase::Spot && other.type.name == offer.type.name && other.zone != offer.zone &&
        (!reach || reach->covers(market->shape)))
      alternatives.push_back(other);
  }
  return alternatives;
}

void adopt(State& state, LiveNode& node, const Instance& instance) {
  Node& stored = node.stored;
  stored.instance = {.id = instance.id, .zone = instance.zone, .public_ip = instance.public_ip};
  if (!instance.private_ip.empty()) stored.private_ip = instance.private_ip;
  state.nodes_by_instance.emplace(instance.id, stored.id);
  LaunchRequest& request = stored.launch.value();
  const auto chosen = std::ranges::find(request.alternatives, instance.zone, &Offer::zone);
  if (chosen != request.alternatives.end()) std::swap(request.offer, *chosen);
  reprice(state, node);
  node.calls = {};
  open_books_once(state, node, instance.launched_at);
  state.save(node);
  state.record(node, "launched", fmt::format("as the instance {}", instance.id));
}

/// The job that the node was for can go to the next offer, while the node's own fate is settled.
void give_up_launch(State& state, LiveNode& node, const ProviderError& error) {
  note_refusal(state, node.stored, error);
  release(state, node, "the provider refused: " + error.text());
}

}  // namespace

void instance_is_gone(State& state, LiveNode& node, Time at, std::string reason) {
  note_early_end(state, node, reason);
  bury(state, node, std::clamp(at, node.stored.created_at, state.now), std::move(reason));
}

void learn(State& state, const Site& site, const Instance& instance) {
  LiveNode* node = find_node(state, state.nodes_by_launch_token, instance.token);
  if (node == nullptr || (node->stored.instance && node->stored.instance->id != instance.id)) {
    terminate_unwanted(state, site, instance);
    return;
  }
  if (!node->stored.instance) adopt(state, *node, instance);
  const std::string detail = instance.reason.empty() ? "" : ": " + instance.reason;
  if (instance.state != InstanceState::Running && !node->stored.released_because) {
    if (instance.was_reclaimed) note_reclaim(state, *node);
    if (instance.refusal)
      give_up_launch(state, *node, {.refusal = instance.refusal, .message = instance.reason});
  }
  if (instance.state == InstanceState::Terminated) {
    instance_is_gone(state, *node, instance.terminated_at.value_or(state.now),
                     "its instance is terminated" + detail);
  } else if (instance.state != InstanceState::Running) {
    note_early_end(state, *node, "its instance has stopped" + detail);
    release(state, *node, "its instance has stopped" + detail);
  }
}

void miss(State& state, LiveNode& node, Time asked_at) {
  if (node.stored.instance) {
    check_soon(state, node);
    return;
  }
  if (asked_at < last_call_at(node.stored) || node.connection) return;
  node.unlisted_since = std::min(node.unlisted_since.value_or(asked_at), asked_at);
  if (asked_at < *node.unlisted_since + kSettlingPeriod) return;
  instance_is_gone(state, node, state.now,
                   "its instance never appeared" + (node.calls.error.empty() ? "" : ": " + node.calls.error));
}

NodeId launch(State& state, const NodeGroup& group, const Offer& offer, const Purpose& purpose) {
  NodeId id;
  std::string name;
  do {
    id = {++state.counters.node};
    name = fmt::format("{}-{}", group.metadata.name, id);
  } while (state.nodes_by_name.contains(name));

  const LaunchRequest request{.token = fmt::format("{}-{}", state.installation, id),
                              .node_name = name,
                              .group = group.metadata.name,
                              .asked_at = state.now,
                              .offer = offer,
                              .alternatives = alternatives_to(state, group, offer, purpose.reach),
                              .settings = group.spec.launch_settings()};
  remember(state, offer.site);
  const LiveNode& node = admit(state, Node{.id = id,
                                           .name = name,
                                           .group = request.group,
                                           .created_at = state.now,
                                           .launch = request,
                                           .rental = purpose.rental,
                                           .instance_type = offer.type.name,
                                           .cost = {.currency = offer.type.currency}});
  state.save(node);
  state.record(node, "launching",
               fmt::format("type {} at {} {} an hour, {}", offer.key(), offer.price_per_hour(),
                           offer.type.currency, purpose.why));
  return id;
}

Result<NodeId> launch_trial(State& state, std::string_view actor, std::string_view name) {
  const NodeGroup& group = *WEIR_TRY(find_named(state.configuration.groups, name));
  const LiveGroup& live = state.groups.at(group.metadata.name);
  if (!group.spec.is_rented())
    return fail(ErrorCode::Invalid, "the group {} is static, and launches nothing", name);
  if (group.spec.is_managed() && pools_over(state, name).empty())
    return fail(ErrorCode::Conflict, "no pool lists the group {}, so its node could not be seen to join",
                name);
  if (std::ssize(live.nodes) >= group.spec.max_nodes)
    return fail(ErrorCode::Conflict, "the group {} is at its maxNodes; raise that, or wait for a node to go",
                name);
  const Market* cheapest = nullptr;
  for (const Market& market : live.markets) {
    if (!why_closed(state, group, market) &&
        (cheapest == nullptr || market.offer.price_per_hour() < cheapest->offer.price_per_hour()))
      cheapest = &market;
  }
  if (cheapest == nullptr || group.is_winding_down() || !state.renting.stopped_by.empty()) {
    const std::vector<std::string> obstacles = obstacles_to_renting(state, group);
    return fail(
        ErrorCode::Conflict, "the group {} cannot launch: {}", name,
        obstacles.empty() ? "its offers are being fetched; try again in a moment" : join(obstacles, "; "));
  }
  const std::string why = fmt::format("as a trial for {}", actor);
  return launch(state, group, cheapest->offer, {.why = why, .rental = {.is_trial = true}});
}

void tend_instance(State& state, LiveNode& node, Alarm& alarm) {
  watch_boot(state, node, alarm);
  renew_switch(state, node, alarm);
  const Node& stored = node.stored;
  if (stored.is_managed()) return;
  const LaunchRequest& request = stored.launch.value();
  const bool may_create = !stored.released_because && state.renting.stopped_by.empty() &&
                          state.now < stored.created_at + kRetryWindow;
  const bool has_call = stored.instance ? stored.released_because || node.wants_check : may_create;
  if (!has_call || !alarm.due(node.calls.next_at)) return;

  if (!stored.instance) {
    state.ask(request.site(), effect::CreateInstance{.request = request}, node.calls);
  } else if (stored.released_because) {
    state.ask(request.site(), effect::TerminateInstance{.instance_id = stored.instance->id}, node.calls);
  } else {
    state.ask(request.site(), effect::CheckInstance{.instance_id = stored.instance->id}, node.calls);
  }
  alarm.ring_at(node.calls.next_at);
}

void finish_boot(State& state, LiveNode& node) {
  open_books_once(state, node, node.stored.created_at);
  close_books(state, node, state.now);
  // A managed group's node has proved itself only once it is given a pod.
  if (!node.stored.is_managed()) clear_boot_failures(state, node.stored.group);
  note_boot_time(state, node.stored);
  ByName<Calls>& refusals = state.groups.at(node.stored.group).refusals;
  const auto refusal = refusals.find(node.stored.launch.value().offer.key());
  if (refusal != refusals.end() && refusal->second.next_at <= state.now) refusals.erase(refusal);
}

void check_soon(State& state, LiveNode& node) {
  if (!node.stored.instance || node.stored.released_because || std::exchange(node.wants_check, true)) return;
  node.calls.next_at = state.now + 1s;
  state.touch(node);
}

void observe(State& state, const observation::InstanceCreated& created) {
  LiveNode* node = find_node(state, state.nodes_by_launch_token, created.token);
  if (node == nullptr || node->stored.instance) return;
  if (created.answer) {
    learn(state, node->stored.launch.value().site(), *created.answer);
    return;
  }
  const ProviderError& error = created.answer.error();
  // A refusal speaks only for the call that it answers. An earlier call may still have bought an instance.
  if (error.refusal && (node->calls.sent == 1 || error.is_final) && !node->stored.registration) {
    note_refusal(state, node->stored, error);
    bury(state, *node, state.now, "the provider refused: " + error.text());
    return;
  }
  note_failure(state, node->calls, error);
  const bool is_sold_out = error.refusal == Refusal::NoCapacity || error.refusal == Refusal::Quota;
  if (is_sold_out && !node->stored.registration) give_up_launch(state, *node, error);
  state.touch(*node);
}

void observe(State& state, const observation::InstanceChecked& checked) {
  LiveNode* node = find_node(state, state.nodes_by_instance, checked.instance_id);
  if (node == nullptr) return;
  state.touch(*node);
  if (!checked.answer) {
    note_failure(state, node->calls, checked.answer.error());
    return;
  }
  node->calls = {.next_at = state.now + backoff(node->calls.sent, 1s, kSweepInterval),
                 .sent = node->calls.sent};
  if (const std::optional<Instance>& instance = *checked.answer) {
    node->wants_check = false;
    learn(state, node->stored.launch.value().site(), *instance);
  } else if (checked.asked_at >= last_call_at(node->stored) + kSettlingPeriod) {
    instance_is_gone(state, *node, state.now, "the provider no longer knows its instance");
  }
}

void observe(State& state, const observation::InstanceRenewed& renewed) {
  LiveNode* node = find_node(state, state.nodes_by_instance, renewed.instance_id);
  if (node == nullptr) return;
  state.touch(*node);
  // A call that failed may still have moved the time.
  node->releases_at = renewed.answer ? std::optional(renewed.until) : std::nullopt;
  if (renewed.answer) {
    node->renewal_calls = {.next_at = state.now + 1min};
  } else {
    note_failure(state, node->renewal_calls, renewed.answer.error());
  }
}

}  // namespace weir::control
