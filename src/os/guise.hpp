#pragma once

#include <sys/types.h>

#include <optional>
#include <vector>

#include "os/account.hpp"

namespace weir::os {

/// While it lives, the calling thread has an account's rights to files instead of root's. Without an account
/// it does nothing.
class Guise {
 public:
  explicit Guise(const std::optional<Account>& account);
  Guise(const Guise&) = delete;
  Guise& operator=(const Guise&) = delete;
  ~Guise();

 private:
  std::optional<std::vector<gid_t>> own_groups_;
};

}  // namespace weir::os
