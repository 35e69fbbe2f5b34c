#pragma once

// Only weir-server links the clouds, since they need libcurl.

#include <memory>

#include "providers/provider.hpp"

namespace weir::providers {

/// The provider for a cloud's site. Making one does no I/O. It caches credentials and prices, so keep it.
std::unique_ptr<Provider> cloud_provider(const Site& site, const std::string& installation);

}  // namespace weir::providers
