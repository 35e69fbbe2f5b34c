#include "control/audit.hpp"

namespace weir::control {
namespace {

/// The longest that a provider is expected to hide a new instance.
constexpr Duration kListingDelay = 5min;

Beliefs throughout(const Beliefs& before, const Beliefs& after) {
  Beliefs merged = after;
  for (auto& [token, belief] : merged)
    belief.is_launching = !before.contains(token) || before.at(token).is_launching;
  for (const auto& [token, belief] : before) {
    if (const auto [entry, is_gone] = merged.emplace(token, belief); is_gone) entry->second.is_leaving = true;
  }
  return merged;
}

AuditEntry unclaimed(const Instance& instance) {
  return {.instance_id = instance.id,
          .result =
              instance.state == InstanceState::Terminating ? AuditResult::Terminating : AuditResult::Unknown,
          .message = "it has this installation's tag, and belongs to no node; the sweep terminates it"};
}

AuditEntry compare(const Belief& belief, const Instance* instance) {
  const auto entry = [&](AuditResult result, std::string message) {
    return AuditEntry{.node = belief.node,
                      .instance_id = instance == nullptr ? belief.instance_id : instance->id,
                      .result = result,
                      .message = std::move(message)};
  };
  if (instance != nullptr && instance->state == InstanceState::Stopped)
    return entry(AuditResult::Stopped, "it may cost money until Weir has terminated it");
  if (belief.is_leaving) return entry(AuditResult::Terminating, "Weir is giving it back");
  if (instance == nullptr) {
    return belief.is_launching
               ? entry(AuditResult::Launching, "the provider does not list it yet")
               : entry(AuditResult::Unlisted, "Weir counts this node, and the provider lists no instance");
  }
  if (instance->state == InstanceState::Running) return entry(AuditResult::Matching, "");
  return entry(AuditResult::Unlisted,
               "Weir counts this node, and the provider is ending its instance or has");
}

}  // namespace

Beliefs beliefs_of(const State& state) {
  Beliefs beliefs;
  for (const auto& [token, id] : state.nodes_by_launch_token) {
    const Node& node = state.nodes.at(id).stored;
    const bool is_new = !node.registration && state.now < node.created_at + kListingDelay;
    beliefs[token] = {.node = node.name,
                      .site = node.launch.value().site(),
                      .instance_id = node.instance ? node.instance->id : "",
                      .is_launching = !node.instance || is_new,
                      .is_leaving = node.released_because.has_value()};
  }
  return beliefs;
}

std::vector<AuditEntry> audit(const Site& site, const Answer<std::vector<Instance>>& listing,
                              const Beliefs& before, const Beliefs& after) {
  if (!listing)
    return {{.site = summary(site), .result = AuditResult::ListingFailed, .message = listing.error().text()}};

  const Beliefs beliefs = throughout(before, after);
  std::vector<AuditEntry> entries;
  ByName<const Instance*> claimed;
  for (const Instance& instance : *listing) {
    // Two sites can be one place, reached with different credentials, so any node may claim an instance.
    const auto belief = beliefs.find(instance.token);
    const bool is_its = belief != beliefs.end() &&
                        (belief->second.instance_id.empty() || belief->second.instance_id == instance.id);
    const bool is_claimed = is_its && claimed.emplace(instance.token, &instance).second;
    if (!is_claimed && instance.state != InstanceState::Terminated) entries.push_back(unclaimed(instance));
  }
  for (const auto& [token, belief] : beliefs) {
    if (belief.site == site)
      entries.push_back(compare(belief, claimed.contains(token) ? claimed.at(token) : nullptr));
  }
  for (AuditEntry& entry : entries) entry.site = summary(site);
  return entries;
}

}  // namespace weir::control
