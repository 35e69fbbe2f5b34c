#include "control/groups.hpp"

#include "control/lookup.hpp"
#include "control/nodes.hpp"
#include "control/policies.hpp"

namespace weir::control {
namespace {

constexpr int kBootFailuresBeforePause = 3;

void record(State& state, const NodeGroup& group, std::string action, std::string message,
            std::string actor = {}) {
  state.record({.actor = std::move(actor),
                .action = std::move(action),
                .kind = std::string(NodeGroupSpec::kKind),
                .name = group.metadata.name,
                .message = std::move(message)});
}

}  // namespace

void take_up(State& state, const NodeGroup& group) {
  LiveGroup& live = state.groups[group.metadata.name];
  live.offers.reset();
  live.offer_calls = {};
  live.refusals.clear();
  for (const NodeId id : live.nodes) {
    reprice(state, state.nodes.at(id));
    state.touch(state.nodes.at(id));
  }
  state.wants_pass = true;
}

void tend_groups(State& state, Alarm& alarm) {
  for (const auto& [name, group] : state.configuration.groups) {
    LiveGroup& live = state.groups.at(name);
    live.reconciled_at = state.now;
    if (!group.spec.is_rented()) continue;
    alarm.ring_at(group.boot_failures.paused_until);
    for (const auto& [type, refusal] : live.refusals) alarm.ring_at(refusal.next_at);
    if (live.offers || !alarm.due(live.offer_calls.next_at)) continue;
    state.ask(
        site_of(group.spec),
        effect::FetchOffers{.group = name, .version = group.metadata.resource_version, .spec = group.spec},
        live.offer_calls);
    alarm.ring_at(live.offer_calls.next_at);
  }
}

void observe(State& state, const observation::OffersFetched& fetched) {
  const auto group = state.configuration.groups.find(fetched.group);
  if (group == state.configuration.groups.end() || group->second.metadata.resource_version != fetched.version)
    return;
  LiveGroup& live = state.groups.at(fetched.group);
  if (fetched.answer) {
    live.offers = *fetched.answer;
    for (Offer& offer : *live.offers) {
      set_price(offer, state.now);
      state.sweeps.try_emplace(offer.site);
    }
    std::erase_if(*live.offers, [](const Offer& offer) { return !offer.type.price_per_hour; });
    live.offer_calls = {};
  } else if (!live.offers) {
    note_failure(state, live.offer_calls, fetched.answer.error());
  }
  state.wants_pass = true;
}

void note_failure(const State& state, Calls& calls, const ProviderError& error) {
  calls.error = error.text();
  calls.next_at = state.now + backoff(++calls.failures, 1s, 1min);
}

void note_refusal(State& state, const Node& node, const ProviderError& error) {
  const bool about_type = error.refusal == Refusal::NoCapacity || error.refusal == Refusal::Quota;
  const Duration first_wait = error.refusal == Refusal::Throttled ? 2s : 30s;
  for (const InstanceType& type : state.configuration.groups.at(node.group).spec.instance_types) {
    if (about_type && type.name != node.instance_type) continue;
    Calls& refusal = state.groups.at(node.group).refusals[type.name];
    // Launches that went out together are refused together, and count once.
    if (refusal.next_at > state.now) continue;
    refusal.error = error.text();
    refusal.next_at = state.now + backoff(++refusal.failures, first_wait, 10min);
  }
}

void note_boot_failure(State& state, const std::string& group, std::string what) {
  NodeGroup& failed = state.configuration.groups.at(group);
  BootFailures& failures = failed.boot_failures;
  failures.last = std::move(what);
  if (!is_paused(state, failed) && ++failures.in_a_row >= kBootFailuresBeforePause) {
    const Duration pause = backoff(failures.in_a_row - kBootFailuresBeforePause + 1, 10min, 6h);
    failures.paused_until = state.now + pause;
    record(state, failed, "paused",
           fmt::format("for {}, since {} nodes in a row failed to boot", pause, failures.in_a_row));
  }
  state.save(failed);
}

void clear_boot_failures(State& state, const std::string& group) {
  NodeGroup& working = state.configuration.groups.at(group);
  if (working.boot_failures.in_a_row == 0) return;
  if (is_paused(state, working)) record(state, working, "resumed", "a node has booted");
  working.boot_failures = {};
  state.save(working);
}

Result<> resume_group(State& state, std::string_view actor, std::string_view name) {
  WEIR_TRY(find_named(state.configuration.groups, name));
  NodeGroup& group = state.configuration.groups.find(name)->second;
  group.boot_failures = {};
  state.save(group);
  take_up(state, group);
  record(state, group, "resumed", "", std::string(actor));
  return {};
}

std::vector<std::string> obstacles_to_renting(const State& state, const NodeGroup& group) {
  const LiveGroup& live = state.groups.at(group.metadata.name);
  const BootFailures& failures = group.boot_failures;
  std::vector<std::string> obstacles;
  if (!live.offer_calls.error.empty())
    obstacles.push_back("its provider cannot be used: " + live.offer_calls.error);
  if (is_paused(state, group)) {
    obstacles.push_back(fmt::format(
        "paused until {}, since {} nodes in a row failed to boot ({}); `weir resume --group {}` ends the "
        "pause",
        failures.paused_until.value_or(state.now), failures.in_a_row, failures.last, group.metadata.name));
  }
  for (const auto& [type, refusal] : live.refusals) {
    if (refusal.next_at > state.now)
      obstacles.push_back(
          fmt::format("{} was refused ({}), and is tried again at {}", type, refusal.error, refusal.next_at));
  }
  return obstacles;
}

}  // namespace weir::control
