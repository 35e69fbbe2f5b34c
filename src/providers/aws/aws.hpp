#pragma once

#include <memory>

#include "providers/cloud/cloud.hpp"

namespace weir::providers::aws {

/// EC2 in one region.
std::unique_ptr<Cloud> connect(const Site& site, const std::string& installation);

}  // namespace weir::providers::aws
