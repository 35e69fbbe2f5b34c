#pragma once

#include "control/state.hpp"

namespace weir::control {

enum class Deletable : std::uint8_t { NodeGroup, Pool, Workspace, User, Node, Template, Service, NodeClass };
constexpr auto names(Deletable /*tag*/) {
  return words("NodeGroup", "Pool", "Workspace", "User", "Node", "Template", "Service", "NodeClass");
}

/// Refuses, and names them, if other resources or unfinished jobs depend on the resource. A user's keys and a
/// group's join tokens go with it. A rented group stays, as deleting, until its idle nodes are gone.
Result<> delete_resource(State& state, std::string_view actor, Deletable kind, std::string_view name);

/// What keeps a resource of one of these kinds from being deleted, as in "Pool elastic".
std::vector<std::string> dependents_of(const State& state, const NodeGroup& group);
std::vector<std::string> dependents_of(const State& state, const Workspace& workspace);

/// The pools that list the group.
std::vector<std::string> pools_over(const State& state, std::string_view group);

/// The groups that name the class.
std::vector<std::string> groups_of_class(const Configuration& configuration, std::string_view node_class);

/// The workspaces that list the template, or have it as their default.
std::vector<std::string> workspaces_with(const State& state, std::string_view settings);

}  // namespace weir::control
