#pragma once

#include "providers/gcp/api.hpp"

namespace weir::providers::gcp {

/// Asks IAM about each permission that the group needs.
std::vector<Finding> test_permissions(Api& api, const NodeGroupSpec& group, Deadline deadline);

}  // namespace weir::providers::gcp
