#pragma once

// Only weir-server links the clouds, since they need libcurl.

#include <memory>

#include "providers/provider.hpp"

namespace weir::providers {

/// Short enough that an answer reaches `control` while that still waits for it.
inline constexpr Duration kCloudPatience = kProviderCallTimeout - 5s;

/// The provider for a cloud's site. Making one does no I/O. It caches credentials and prices, so keep it. No
/// call takes longer than `patience`, however many requests it is made of.
std::unique_ptr<Provider> cloud_provider(const Site& site, const std::string& installation,
                                         Duration patience = kCloudPatience);

}  // namespace weir::providers
