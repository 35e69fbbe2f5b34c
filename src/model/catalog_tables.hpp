#pragma once

#include <span>

#include "model/node_group.hpp"

namespace weir {

struct CatalogTable {
  ProviderKind provider;
  std::string_view date;
  std::string_view currency;
  /// A line gives a type's name, GPUs, CPUs, memory and architecture. The indented lines under it give its
  /// hourly prices as REGION:ON_DEMAND:SPOT, without those that are not known.
  std::string_view text;
};

std::span<const CatalogTable> catalog_tables();

}  // namespace weir
