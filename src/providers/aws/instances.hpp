#pragma once

#include "providers/aws/api.hpp"

namespace weir::providers::aws {

/// The filter for what has the installation's tag.
Parameters only_of(const std::string& installation);

InstanceState read_state(const Document& state);
Instance read_instance(const Document& item);

/// Those of the instances that `wanted` describes which have the installation's tag.
Outcome<std::vector<Instance>> describe_instances(Api& api, Parameters wanted,
                                                  const std::string& installation, Deadline deadline);

}  // namespace weir::providers::aws
