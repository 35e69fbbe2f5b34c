#pragma once

// The clouds' GPU instance types, with their list prices on a stated day.

#include <span>

#include "model/node_group.hpp"

namespace weir {

struct CatalogEntry {
  ProviderKind provider;
  /// With its price on demand and for spot, where those are known.
  InstanceType type;
  std::string region;
  Time as_of;
};

/// By provider, type and region.
std::span<const CatalogEntry> catalog();

/// The local provider may use any cloud's types. With no region, the entry is that of the cloud's main one,
/// or else the first. Null if there is none.
const CatalogEntry* find_in_catalog(ProviderKind provider, std::string_view type,
                                    std::string_view region = {});

}  // namespace weir
