#pragma once

#include "api/call.hpp"

namespace weir::api {

/// The parameters `offset` and `limit`, of a list that is reordered too often to go on `after` an item.
struct Window {
  static constexpr std::int64_t kLargest = 200;
  static constexpr std::string_view kOffsetDoc = "How many to skip. Default 0.";
  static constexpr std::string_view kLimitDoc = "At most this many, up to 200. Default 50.";

  std::int64_t offset = 0;
  std::int64_t limit = 50;

  static Result<Window> of(const Call& call) {
    Window window;
    window.offset = WEIR_TRY(call.parameter<std::int64_t>("offset")).value_or(window.offset);
    window.limit = WEIR_TRY(call.parameter<std::int64_t>("limit")).value_or(window.limit);
    if (window.offset < 0 || window.limit < 0 || window.limit > kLargest)
      return fail(ErrorCode::Invalid, "the offset counts from 0, and the limit is from 0 to {}", kLargest);
    return window;
  }

  template <class T>
  std::vector<T> cut(const std::vector<T>& all) const {
    const auto first = all.begin() + std::min(offset, std::ssize(all));
    return {first, first + std::min(limit, all.end() - first)};
  }
};

}  // namespace weir::api
