#pragma once

#include <string>
#include <string_view>

namespace weir::cli {

/// Every line of both texts, with "-" before those only in `before`, "+" before those only in `after`, and a
/// space before the rest. Each line of the texts ends in a newline.
std::string line_diff(std::string_view before, std::string_view after);

}  // namespace weir::cli
