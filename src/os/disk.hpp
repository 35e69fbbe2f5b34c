#pragma once

#include <string>

#include "model/units.hpp"
#include "os/fd.hpp"

namespace weir::os {

/// The file system that a path is on.
struct Disk {
  Bytes size;
  /// For accounts other than root.
  Bytes free;
  /// Its name, such as NFS, if it is one that machines share over a network.
  std::string_view network_type;
};

Result<Disk> disk_of(const std::string& path);

/// Takes up room on the directory's disk until it is closed, or the process dies.
Result<Fd> take_up_room(const std::string& directory, Bytes size);

}  // namespace weir::os
