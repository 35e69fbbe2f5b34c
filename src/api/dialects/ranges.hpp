#pragma once

#include <optional>

#include "model/error.hpp"

namespace weir::api {

/// A number that is left out is in any range.
inline Result<> check_range(std::optional<int> number, int least, int most, std::string field) {
  if (!number || (*number >= least && *number <= most)) return {};
  return fail_at(std::move(field), "must be from {} to {}", least, most);
}

}  // namespace weir::api
