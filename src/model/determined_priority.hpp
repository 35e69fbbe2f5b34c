#pragma once

// Determined's priorities run from 99 up to 1, and its default of 42 is Weir's 101.

#include <algorithm>

#include "model/error.hpp"

namespace weir {

inline constexpr int kSumOfPriorities = 143;
inline constexpr int kLastDeterminedPriority = 99;

inline Result<int> priority_from_determined(int priority, std::string field) {
  if (priority >= 1 && priority <= kLastDeterminedPriority) return kSumOfPriorities - priority;
  return fail_at(std::move(field), "must be from 1 to {}", kLastDeterminedPriority);
}

constexpr int priority_for_determined(int priority) {
  return std::clamp(kSumOfPriorities - priority, 1, kLastDeterminedPriority);
}

}  // namespace weir
