#include "control/sweeps.hpp"

#include "control/groups.hpp"
#include "control/instances.hpp"

namespace weir::control {
namespace {

/// For how long a site that nothing uses is still swept. If it cannot be listed, as when its account has been
/// closed, Weir tries and tells for longer.
constexpr Duration kAftermath = 24h;
constexpr Duration kAftermathInDoubt = 7 * 24h;

bool is_in_use(const State& state, const Site& site) {
  const auto sells_there = [&](const auto& group) {
    return std::ranges::any_of(group.second.markets,
                               [&](const Market& each) { return each.offer.site == site; });
  };
  const auto is_there = [&](const auto& node) {
    return state.nodes.at(node.second).stored.launch.value().site() == site;
  };
  return std::ranges::any_of(state.groups, sells_there) ||
         std::ranges::any_of(state.nodes_by_launch_token, is_there);
}

bool is_over(const State& state, const Site& site, Sweep& sweep) {
  if (!sweep.unwanted.empty() || is_in_use(state, site)) sweep.needed_at = state.now;
  return state.now > sweep.needed_at + (sweep.calls.failures > 0 ? kAftermathInDoubt : kAftermath);
}

}  // namespace

void watch(State& state, const Site& site) {
  // The instances of a managed group have no tags, and are looked after through their group.
  if (site.provider == ProviderKind::Eks) return;
  state.sweeps.try_emplace(site, Sweep{.needed_at = state.now});
}

void remember(State& state, const Site& site) {
  watch(state, site);
  if (!state.sweeps.contains(site) || std::ranges::count(state.renting.sites, site) > 0) return;
  state.renting.sites.push_back(site);
  state.journal.changes.renting = state.renting;
}

void sweep_sites(State& state, Alarm& alarm) {
  std::vector<Site> over;
  for (auto& [site, sweep] : state.sweeps) {
    if (!alarm.due(sweep.calls.next_at)) continue;
    if (is_over(state, site, sweep)) {
      over.push_back(site);
      continue;
    }
    state.ask(site, effect::ListInstances{}, sweep.calls);
    alarm.ring_at(sweep.calls.next_at);
  }
  for (const Site& site : over) {
    state.sweeps.erase(site);
    if (std::erase(state.renting.sites, site) > 0) state.journal.changes.renting = state.renting;
  }
}

void terminate_unwanted(State& state, const Site& site, const Instance& instance) {
  if (instance.state == InstanceState::Terminated) return;
  remember(state, site);
  if (state.sweeps.at(site).unwanted.insert(instance.id).second) {
    state.record({.action = "terminating",
                  .kind = "Instance",
                  .name = instance.id,
                  .message = "it has this installation's tag, and belongs to no node"});
  }
  Calls once;
  state.ask(site, effect::TerminateInstance{.instance_id = instance.id}, once);
}

void observe(State& state, const observation::InstancesListed& listed) {
  watch(state, listed.site);
  Sweep& sweep = state.sweeps.at(listed.site);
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
