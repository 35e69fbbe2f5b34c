#include "providers/cloud/diagnosis.hpp"

namespace weir::providers {

std::vector<LaunchRequest> rehearsals(const NodeGroupSpec& group, std::span<const Offer> offers,
                                      const std::string& installation) {
  const Time now = os::now();
  std::vector<LaunchRequest> launches;
  for (const Purchase purchase : group.purchase) {
    const auto offer = std::ranges::find_if(offers, [&](const Offer& each) {
      return each.purchase == purchase && each.opens_at.value_or(now) <= now;
    });
    if (offer == offers.end()) continue;
    // No node has the id 0.
    launches.push_back({.token = installation + "-0",
                        .node_name = "rehearsal",
                        .group = "rehearsal",
                        .asked_at = now,
                        .offer = *offer,
                        .settings = group.launch_settings()});
  }
  return launches;
}

Finding finding(std::string check, const Outcome<>& outcome) {
  if (outcome) return {.check = std::move(check), .ok = true, .message = "allowed"};
  // A vendor looks at its stock only after it has looked at the caller's rights.
  const bool is_allowed = outcome.error().refusal == Refusal::NoCapacity;
  return {.check = std::move(check), .ok = is_allowed, .message = outcome.error().text()};
}

Finding untried(std::string check) {
  return {.check = std::move(check),
          .ok = true,
          .message = "not tried, since it takes an instance; `weir doctor --launch` proves it"};
}

}  // namespace weir::providers
