#pragma once

// What refers to what, and so keeps it from being deleted.

#include "control/state.hpp"

namespace weir::control {

/// On a node group or a pool, this annotation names a workspace that it was made for.
inline constexpr const char* kPartOf = "weir/part-of";

bool is_part_of(const Metadata& metadata, std::string_view workspace);

struct Dependent {
  std::string_view kind;
  std::string name;

  bool operator==(const Dependent&) const = default;
};

using Dependents = std::vector<Dependent>;

Dependents dependents_of(const State& state, const NodeClass& node_class);
Dependents dependents_of(const State& state, const NodeGroup& group);
Dependents dependents_of(const State& state, const Pool& pool);
Dependents dependents_of(const State& state, const Service& service);
/// Jobs are not among them, since they took its values when they were submitted.
Dependents dependents_of(const State& state, const Template& settings);
Dependents dependents_of(const State& state, const User& user);
Dependents dependents_of(const State& state, const Webhook& webhook);
Dependents dependents_of(const State& state, const Workspace& workspace);

bool are_all(const Dependents& dependents, std::string_view kind);

/// Refuses, and names them, if the resource has any.
Result<> check_none(const Dependents& dependents, std::string_view kind, std::string_view name);

/// The pools that list the group.
std::vector<std::string> pools_over(const State& state, std::string_view group);

/// The groups that name the class.
std::vector<std::string> groups_of_class(const Configuration& configuration, std::string_view node_class);

/// The workspaces that list the template, or have it as their default.
std::vector<std::string> workspaces_with(const State& state, std::string_view settings);

}  // namespace weir::control
