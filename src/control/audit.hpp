#pragma once

// Compares a provider's listing with the nodes that Weir believes it has. It changes nothing: the sweep does
// that.

#include "control/state.hpp"
#include "model/checkup.hpp"

namespace weir::control {

/// What Weir believes of a rented node.
struct Belief {
  std::string node;
  Site site;
  std::string instance_id;
  /// A listing may lack its instance and be right, or merely late.
  bool is_launching = false;
  bool is_leaving = false;
};

/// By the launch's token.
using Beliefs = ByName<Belief>;

Beliefs beliefs_of(const State& state);

/// Nodes come and go while a provider lists, so what counts is what was believed both `before` and `after`.
std::vector<AuditEntry> audit(const Site& site, const Answer<std::vector<Instance>>& listing,
                              const Beliefs& before, const Beliefs& after);

}  // namespace weir::control
