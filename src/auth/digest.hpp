#pragma once

#include <memory>
#include <string>
#include <string_view>

struct SHA256state_st;

namespace weir::auth {

/// The SHA-256 of what is too large to hold at once.
class Digest {
 public:
  Digest();
  ~Digest();

  void add(std::string_view part);
  /// Call it once, last.
  std::string hex();

 private:
  std::unique_ptr<SHA256state_st> state_;
};

}  // namespace weir::auth
