#pragma once

#include <functional>

#include "model/time.hpp"
#include "os/file.hpp"

namespace weir::os {

/// A file, directory or symbolic link, somewhere under a root.
struct Entry {
  enum class Kind : std::uint8_t { File, Directory, Link };

  /// From the root, which is ".".
  std::string path;
  Kind kind = Kind::File;
  /// Without the set-id and sticky bits.
  Mode mode = 0;
  /// Zero but for a file.
  std::int64_t size = 0;
  Time modified;
  std::string target;
  /// Its device and inode.
  std::pair<std::uint64_t, std::uint64_t> identity;
};

using EntryFilter = std::function<Result<bool>(const Entry&)>;

/// `path` and all under it: each directory before its entries, and those by name. Only a link that is `path`
/// itself is followed. Sockets, pipes and devices are left out, and so is all under a directory that `keeps`
/// refuses.
Result<std::vector<Entry>> list_tree(const std::string& root, const std::string& path,
                                     const EntryFilter& keeps);

}  // namespace weir::os
