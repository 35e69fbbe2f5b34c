#pragma once

#include <memory>

#include "providers/cloud/cloud.hpp"

namespace weir::providers::gcp {

/// Compute Engine in one project.
std::unique_ptr<Cloud> connect(const Site& site, const std::string& installation);

}  // namespace weir::providers::gcp
