#pragma once

#include "model/node_group.hpp"

namespace weir::api {

/// What backs the node groups that clients of AWS PCS create. A group keeps what it was created with.
struct PcsSettings {
  /// Aws or Local.
  ProviderKind provider = ProviderKind::Aws;
  std::string region = "us-east-1";
};

}  // namespace weir::api
