#pragma once

#include <memory>

namespace weir::net {

/// A member through which code that calls out, or runs later, can learn that its object has been destroyed.
class Lifetime {
 public:
  using Observer = std::weak_ptr<void>;

  Lifetime() = default;
  Lifetime(const Lifetime&) = delete;
  Lifetime& operator=(const Lifetime&) = delete;

  Observer observe() const { return token_; }

 private:
  std::shared_ptr<void> token_ = std::make_shared<char>();
};

}  // namespace weir::net
