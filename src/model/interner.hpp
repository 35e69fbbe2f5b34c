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
    if (values_.size() >= sweep_at_) sweep();
    return *values_.insert(std::make_shared<const T>(std::move(value))).first;
  }

 private:
  using Shared = std::shared_ptr<const T>;

  struct ByValue {
    using is_transparent = void;  // NOLINT(readability-identifier-naming): the standard's name.
    bool operator()(const Shared& one, const Shared& other) const { return *one < *other; }
    bool operator()(const Shared& one, const T& other) const { return *one < other; }
    bool operator()(const T& one, const Shared& other) const { return one < *other; }
  };

  /// Drops what nobody else holds. Waiting until the set has doubled keeps that to a few steps a value.
  void sweep() {
    std::erase_if(values_, [](const Shared& each) { return each.use_count() == 1; });
    sweep_at_ = 2 * (values_.size() + 1);
  }

  std::set<Shared, ByValue> values_;
  std::size_t sweep_at_ = 0;
};

}  // namespace weir
