#include "control/instances.hpp"

#include "control/books.hpp"
#include "control/groups.hpp"
#include "control/lifecycle.hpp"
#include "control/nodes.hpp"

namespace weir::control {
namespace {

/// Clouds honour an idempotency token for a limited and partly undocumented time.
constexpr Duration kRetryWindow = 2min;
/// The longest that a provider is expected to hide a new instance.
constexpr Duration kSettlingPeriod = 5min;
constexpr Duration kSweepInterval = 30s;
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
  if (node.stored.ready_at || node.stored.released_because) return;
  note_boot_failure(state, node.stored.group, fmt::format("{}: {}", node.stored.name, reason));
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

void terminate_unwanted(State& state, const Site& site, const Instance& instance) {
  if (instance.state == InstanceState::Terminated) return;
  if (state.sweeps[site].unwanted.insert(instance.id).second) {
    state.record({.action = "terminating",
                  .kind = "Instance",
                  .name = instance.id,
                  .message = "it has this installation's tag, and belongs to no node"});
  }
  Calls once;
  state.ask(site, effect::TerminateInstance{.instance_id = instance.id}, once);
}

void adopt(State& state, LiveNode& node, const Instance& instance) {
  Node& stored = node.stored;
  stored.instance = {.id = instance.id, .zone = instance.zone, .public_ip = instance.public_ip};
  if (!instance.private_ip.empty()) stored.private_ip = instance.private_ip;
  state.nodes_by_instance.emplace(instance.id, stored.id);
  state.groups.at(stored.group).refusals.erase(stored.instance_type);
  node.calls = {};
  open_books_once(state, node, instance.launched_at);
  state.save(node);
  state.record(node, "launched", fmt::format("as the instance {}", instance.id));
}

void instance_is_gone(State& state, LiveNode& node, Time at, std::string reason) {
  note_early_end(state, node, reason);
  bury(state, node, std::clamp(at, node.stored.created_at, state.now), std::move(reason));
}

/// Takes in a provider's description of an instance, from whichever call.
void learn(State& state, const Site& site, const Instance& instance) {
  LiveNode* node = find_node(state, state.nodes_by_launch_token, instance.token);
  if (node == nullptr || (node->stored.instance && node->stored.instance->id != instance.id)) {
    terminate_unwanted(state, site, instance);
    return;
  }
  if (!node->stored.instance) adopt(state, *node, instance);
  const std::string detail = instance.reason.empty() ? "" : ": " + instance.reason;
  if (instance.state == InstanceState::Terminated) {
    instance_is_gone(state, *node, instance.terminated_at.value_or(state.now),
                     "its instance is terminated" + detail);
  } else if (instance.state != InstanceState::Running) {
    note_early_end(state, *node, "its instance has stopped" + detail);
    release(state, *node, "its instance has stopped" + detail);
  }
}

/// Takes in that a complete listing, asked for at `asked_at`, does not have the node's instance.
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

}  // namespace

void launch(State& state, const NodeGroup& group, const Offer& offer, std::string_view why) {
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
                              .settings = group.spec.launch_settings()};
  state.sweeps.try_emplace(offer.site);
  const LiveNode& node = admit(state, Node{.id = id,
                                           .name = name,
                                           .group = request.group,
                                           .created_at = state.now,
                                           .launch = request,
                                           .instance_type = offer.type.name,
                                           .cost = {.currency = offer.type.currency}});
  state.save(node);
  state.record(node, "launching",
               fmt::format("type {} at {} {} an hour, {}", offer.type.name, offer.price_per_hour(),
                           offer.type.currency, why));
}

void tend_instance(State& state, LiveNode& node, Alarm& alarm) {
  watch_boot(state, node, alarm);
  const Node& stored = node.stored;
  const LaunchRequest& request = stored.launch.value();
  const bool may_create = !stored.released_because && state.now < stored.created_at + kRetryWindow;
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
  clear_boot_failures(state, node.stored.group);
}

void check_soon(State& state, LiveNode& node) {
  if (!node.stored.instance || node.stored.released_because || std::exchange(node.wants_check, true)) return;
  node.calls.next_at = state.now + 1s;
  state.touch(node);
}

void sweep_providers(State& state, Alarm& alarm) {
  for (auto& [site, sweep] : state.sweeps) {
    if (!alarm.due(sweep.calls.next_at)) continue;
    state.ask(site, effect::ListInstances{}, sweep.calls);
    alarm.ring_at(sweep.calls.next_at);
  }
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
  if (error.refusal && node->calls.sent == 1 && !node->stored.registration) {
    note_refusal(state, node->stored, error);
    bury(state, *node, state.now, "the provider refused: " + error.text());
    return;
  }
  note_failure(state, node->calls, error);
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

void observe(State& /*state*/, const observation::InstanceRenewed& /*renewed*/) {}
void observe(State& /*state*/, const observation::NoticeGiven& /*given*/) {}

void observe(State& state, const observation::InstancesListed& listed) {
  Sweep& sweep = state.sweeps[listed.site];
  state.wants_pass = true;
  if (!listed.answer) {
    note_failure(state, sweep.calls, listed.answer.error());
    return;
  }
  sweep.calls = {.next_at = state.now + kSweepInterval};
  std::set<std::string_view> tokens;
  std::set<std::string_view> alive;
  for (const Instance& instance : *listed.answer) {
    tokens.insert(instance.token);
    if (instance.state != InstanceState::Terminated) alive.insert(instance.id);
    learn(state, listed.site, instance);
  }
  std::erase_if(sweep.unwanted, [&](const std::string& id) { return !alive.contains(id); });

  std::vector<LiveNode*> unlisted;
  for (const auto& [token, id] : state.nodes_by_launch_token) {
    LiveNode& node = state.nodes.at(id);
    if (node.stored.launch.value().site() == listed.site && !tokens.contains(token))
      unlisted.push_back(&node);
  }
  for (LiveNode* node : unlisted) miss(state, *node, listed.asked_at);
}

}  // namespace weir::control
