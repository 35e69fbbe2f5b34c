#pragma once

#include <vector>

#include "model/hardware.hpp"
#include "model/people.hpp"
#include "model/pool.hpp"

namespace weir::schedule {

struct GroupPolicy {
  std::string name;
  bool rented = false;
  /// The shapes of its instance types.
  std::vector<Shape> declared;
  /// How many nodes of a declared shape it can come to, if that is known.
  std::optional<int> most_nodes;
};

/// What scheduling needs to know of a pool, besides its nodes.
struct PoolPolicy {
  std::string name;
  std::vector<GroupPolicy> groups;
  int auxiliary_places = 0;
  SchedulerSpec scheduler;
  /// Then it has no groups here, and no pass starts its jobs.
  bool has_engine = false;

  bool can_rent() const { return std::ranges::any_of(groups, &GroupPolicy::rented); }
  const GroupPolicy* find_group(std::string_view group) const {
    const auto found = std::ranges::find(groups, group, &GroupPolicy::name);
    return found == groups.end() ? nullptr : &*found;
  }
};

/// All that operators have declared and scheduling heeds. A workspace or user that is not here has the
/// defaults.
struct Policies {
  ByName<PoolPolicy> pools;
  ByName<WorkspaceSpec> workspaces;
  ByName<int> user_weights;
};

/// What a group could add to its nodes now.
struct Prospect {
  /// The shapes that its provider would sell, whether or not the group is full.
  std::vector<Shape> rentable;
  /// How many nodes it may still launch.
  int headroom = 0;
  /// The shapes of the empty nodes that are on their way.
  std::vector<Shape> coming;
};

/// By group. One that is not here can add nothing.
using Prospects = ByName<Prospect>;

}  // namespace weir::schedule
