#pragma once

#include "providers/aws/api.hpp"

namespace weir::providers::aws {

/// Resolves the group's template, image, subnets and reservations into offers that hold all a launch needs.
Outcome<std::vector<Offer>> find_offers(Api& api, const NodeGroupSpec& group, Deadline deadline);

}  // namespace weir::providers::aws
