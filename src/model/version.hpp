#pragma once

#include <string_view>

namespace weir {

/// The release that this program belongs to, such as "1.2.0".
std::string_view version();

}  // namespace weir
