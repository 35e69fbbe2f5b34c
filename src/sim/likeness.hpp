#pragma once

#include <algorithm>
#include <optional>
#include <vector>

namespace weir::sim {

template <class T>
bool are_alike(const std::optional<T>& one, const std::optional<T>& other);
template <class T>
bool are_alike(const std::vector<T>& one, const std::vector<T>& other);

/// Whether two records would be stored the same. Printing both to compare would take a fifth of a seed's
/// time.
template <class T>
bool are_alike(const T& one, const T& other) {
  if constexpr (std::equality_comparable<T>) {
    return one == other;
  } else {
    bool alike = true;
    auto compare = [&](auto&& /*name*/, auto member, auto&&...) {
      alike = alike && are_alike(one.*member, other.*member);
    };
    T::describe(compare);
    return alike;
  }
}

template <class T>
bool are_alike(const std::optional<T>& one, const std::optional<T>& other) {
  return one && other ? are_alike(*one, *other) : one.has_value() == other.has_value();
}

template <class T>
bool are_alike(const std::vector<T>& one, const std::vector<T>& other) {
  return std::ranges::equal(one, other, [](const T& left, const T& right) { return are_alike(left, right); });
}

}  // namespace weir::sim
