#include "control/state.hpp"

namespace weir::control {

void State::record(Event event) {
  event.time = now;
  if (event.actor.empty()) event.actor = kSystemActor;
  journal.changes.events.push_back(std::move(event));
}

void State::record(const LiveNode& node, std::string action, std::string message, std::string actor) {
  record({.actor = std::move(actor),
          .action = std::move(action),
          .kind = std::string(NodeSpec::kKind),
          .name = node.stored.name,
          .message = std::move(message)});
}

void State::record(const Job& job, std::string action, std::string message, std::string actor) {
  record({.actor = std::move(actor),
          .action = std::move(action),
          .kind = std::string(JobSpec::kKind),
          .name = to_text(job.id),
          .workspace = job.spec().workspace,
          .message = std::move(message)});
}

Shape State::shape_of(const LiveNode& node) const {
  Shape shape = group_spec(node).labelled(node.stored.shape());
  const auto sponsor = configuration.workspaces.find(node.stored.rental.sponsor);
  if (sponsor != configuration.workspaces.end() && sponsor->second.spec.budget)
    shape.sponsor = sponsor->first;
  return shape;
}

void State::ask(const Site& site, decltype(effect::ToProvider::call) call, Calls& calls) {
  journal.effects.providers.push_back({.site = site, .asked_at = now, .call = std::move(call)});
  ++calls.sent;
  calls.next_at = now + kProviderCallTimeout;
}

}  // namespace weir::control
