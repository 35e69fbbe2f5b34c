#pragma once

#include <memory>

#include "providers/provider.hpp"

namespace weir::providers::eks {

/// EKS's managed node groups at one site. It takes `diagnose`, `offers` and `resize`.
///
/// Lowering a group's size would let Auto Scaling choose whom to terminate. So an instance goes only by name,
/// and the size is lowered by itself only to call off instances that never came, once all that did are
/// protected.
std::unique_ptr<Provider> connect(const Site& site, std::string installation);

}  // namespace weir::providers::eks
