#pragma once

#include <vector>

#include "model/hardware.hpp"
#include "model/resource.hpp"

namespace weir::schedule {

struct GroupPolicy {
  std::string name;
  bool rented = false;
  /// The shapes of its instance types.
  std::vector<Shape> declared;
  /// The shapes that its provider would sell now, whether or not the group is full.
  std::vector<Shape> rentable;
  /// The shapes that are on their way, and the rentable ones if the group is not full.
  std::vector<Shape> obtainable;
};

/// What scheduling needs to know of a pool, besides its nodes.
struct PoolPolicy {
  std::string name;
  std::vector<GroupPolicy> groups;
  int auxiliary_places = 0;
};

using Policies = ByName<PoolPolicy>;

}  // namespace weir::schedule
