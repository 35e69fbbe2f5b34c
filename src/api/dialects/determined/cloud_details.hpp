#pragma once

#include "api/dialects/json.hpp"
#include "model/node_group.hpp"

namespace weir::api::determined {

/// A pool's `details.aws` and `details.gcp`, from one of its groups. Absent for a group of another provider.
Json aws_details(const NodeGroupSpec& group);
Json gcp_details(const NodeGroupSpec& group, std::string_view installation);

/// "p5.48xlarge", or several joined by commas.
std::string instance_types_of(const NodeGroupSpec& group);

bool is_preemptible(const NodeGroupSpec& group);

}  // namespace weir::api::determined
