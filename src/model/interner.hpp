#pragma once

#include <memory>
#include <set>

namespace weir {

/// Gives equal values one copy between them. It is for one thread, but what it gives may go to any.
template <class T>
class Interner {
 public:
  std::shared_ptr<const T> share(T value) {
    if (const auto known = values_.find(value); known != values_.end()) return *known;
    return *values_.insert(std::make_shared<const T>(std::move(value))).first;
  }

  /// Drops the values that nobody else holds, once there are over twice as many as can be in use. So it takes
  /// a few steps for each value, however often it is called.
  void trim(std::size_t most_in_use) {
    if (values_.size() > 2 * most_in_use)
      std::erase_if(values_, [](const Shared& each) { return each.use_count() == 1; });
  }

 private:
  using Shared = std::shared_ptr<const T>;

  struct ByValue {
    using is_transparent = void;  // NOLINT(readability-identifier-naming): the standard's name.
    bool operator()(const Shared& one, const Shared& other) const { return *one < *other; }
    bool operator()(const Shared& one, const T& other) const { return *one < other; }
    bool operator()(const T& one, const Shared& other) const { return one < *other; }
  };

  std::set<Shared, ByValue> values_;
};

}  // namespace weir
