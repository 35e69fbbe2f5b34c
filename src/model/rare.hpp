#pragma once

#include <memory>

#include "model/error.hpp"

namespace weir {

/// Like `std::optional`, for a large value that is mostly absent: until it has one, it is only a pointer.
template <class T>
class Rare {
 public:
  using value_type = T;  // NOLINT(readability-identifier-naming): as `std::optional` has it.

  Rare() = default;
  // NOLINTNEXTLINE(*-explicit-*): as for `std::optional`.
  Rare(T value) : value_(std::make_unique<T>(std::move(value))) {}
  Rare(const Rare& other) : value_(other ? std::make_unique<T>(*other) : nullptr) {}
  Rare(Rare&&) noexcept = default;
  Rare& operator=(Rare other) noexcept {
    value_.swap(other.value_);
    return *this;
  }
  ~Rare() = default;

  T& emplace() { return *(value_ = std::make_unique<T>()); }

  bool has_value() const { return value_ != nullptr; }
  explicit operator bool() const { return has_value(); }
  const T& value() const {
    ensure(has_value(), "a value is read only where it is there");
    return *value_;
  }
  const T& operator*() const { return value(); }
  const T* operator->() const { return &value(); }

  bool operator==(const Rare& other) const {
    return has_value() == other.has_value() && (!has_value() || value() == *other);
  }

 private:
  std::unique_ptr<T> value_;
};

}  // namespace weir
