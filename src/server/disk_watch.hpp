#pragma once

#include "api/owner.hpp"
#include "os/fd.hpp"
#include "os/repeater.hpp"

namespace weir::server {

/// Keeps room on the state directory's disk, and gives it up when the disk is full. Jobs can then still end,
/// and rented nodes go back, while nothing new is taken on until the room can be kept again.
class DiskWatch {
 public:
  DiskWatch(api::Owner& owner, std::string directory);

 private:
  Result<> look();

  api::Owner& owner_;
  const std::string directory_;
  os::Fd ballast_;
  bool is_short_ = false;
  os::Repeater looks_;
};

}  // namespace weir::server
