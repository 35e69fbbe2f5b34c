#pragma once

#include "model/node_group.hpp"

namespace weir {

/// EC2's types without GPUs say their shape in their names, from the fifth generation on. Some have a little
/// more.
std::optional<InstanceType> ec2_type_without_gpus(const std::string& name);

}  // namespace weir
