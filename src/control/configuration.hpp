#pragma once

// Applying what operators declare, all or nothing.

#include "control/jobs.hpp"
#include "model/api_types.hpp"

namespace weir::control {

/// One resource of an apply, already checked by itself.
using Declaration = std::variant<Declared<NodeGroupSpec>, Pool, Workspace, User, Declared<NodeSpec>, Template,
                                 Declared<ServiceSpec>, NodeClass, Declared<WebhookSpec>, JobRequest>;

struct Step {
  ApplyAction action;
  /// Set for an update.
  std::optional<Declaration> before;
  /// With its defaults filled in. A job that was submitted has its id as its name.
  Declaration after;
};

/// Why an apply changed nothing.
struct Rejection {
  /// The position of the declaration at fault.
  std::size_t index;
  Error error;
};

using Steps = std::expected<std::vector<Step>, Rejection>;

/// Whose members see the events about a resource, besides admins.
template <class Spec>
std::string workspace_of(const Spec& spec) {
  if constexpr (std::same_as<Spec, ServiceSpec>) return spec.workspace;
  return {};
}

/// What applying would do, a step for each declaration. They may refer to each other in any order.
Steps plan_apply(const State& state, std::string_view actor, std::vector<Declaration> declarations);

/// Carries out a plan that was made from the present state. This cannot fail.
void enact(State& state, std::string_view actor, std::vector<Step>& steps);

}  // namespace weir::control
