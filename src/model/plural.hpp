#pragma once

#include <string>

namespace weir {

/// "nodegroups" for "nodegroup", and "nodeclasses" for "nodeclass".
inline std::string plural(const std::string& kind) {
  return kind + (kind.ends_with('s') ? "es" : "s");
}

}  // namespace weir
