#pragma once

#include "control/state.hpp"

namespace weir::control {

enum class Deletable : std::uint8_t {
  NodeGroup,
  Pool,
  Workspace,
  User,
  Node,
  Template,
  Service,
  NodeClass,
  Webhook
};
constexpr auto names(Deletable /*tag*/) {
  return words("NodeGroup", "Pool", "Workspace", "User", "Node", "Template", "Service", "NodeClass",
               "Webhook");
}

/// Refuses, and names them, if other resources or unfinished jobs depend on the resource. A user's keys and a
/// group's join tokens go with it. A rented group stays, as deleting, until its idle nodes are gone.
Result<> delete_resource(State& state, std::string_view actor, Deletable kind, std::string_view name);

}  // namespace weir::control
