#pragma once

#include "providers/aws/api.hpp"

namespace weir::providers::aws {

/// One version of a group's launch template. Versions never change.
struct TemplateVersion {
  std::string id;
  std::string number;
  /// Under the names that a request has for it, and without the user data, which Weir's replaces.
  Parameters data;
  /// The capacity reservation that it aims at, if any. That is not part of `data`.
  std::string reservation_id;
};

/// Refuses a template whose instances could outlast Weir's wish, or be bought in another way than it counts.
Outcome<TemplateVersion> read_template(Api& api, const NodeGroupSpec& group, Deadline deadline);

}  // namespace weir::providers::aws
