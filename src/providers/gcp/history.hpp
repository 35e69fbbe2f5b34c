#pragma once

// Compute Engine shows no instance once it is deleted, and does not say why one stops. Its operations do.

#include "providers/gcp/api.hpp"

namespace weir::providers::gcp {

/// Why an operation has failed, if it has. It is over, so this is always a refusal.
std::optional<Fault> failure_of(const Document& operation);

/// What the operations on one instance tell, for as long as Compute Engine keeps them.
struct History {
  std::optional<Time> asked_at;
  bool is_being_created = false;
  std::optional<Fault> failure_to_create;
  bool was_preempted = false;
  bool is_being_deleted = false;
  /// Of the last operation that ends with the instance gone.
  std::optional<Time> ended_at;
};

Outcome<History> read_history(Api& api, const std::string& zone, const std::string& name, Deadline deadline);

}  // namespace weir::providers::gcp
