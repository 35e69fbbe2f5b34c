#pragma once

#include <optional>
#include <string>

#include "os/fd.hpp"

namespace weir::os {

/// The sole right to a state directory, kept in its file `lock`. It ends with this object or its process,
/// however that dies, and children do not inherit it.
class DirectoryLock {
 public:
  /// Never waits: Conflict, naming the holder, if the directory is taken. The directory must exist.
  static Result<DirectoryLock> acquire(const std::string& directory);

  /// The process id of the holder, if there is one. Asking takes no lock, so it cannot fail an `acquire`.
  static Result<std::optional<int>> holder(const std::string& directory);

  DirectoryLock(DirectoryLock&&) = default;
  DirectoryLock& operator=(DirectoryLock&&) = delete;
  ~DirectoryLock();

 private:
  explicit DirectoryLock(Fd file) : file_(std::move(file)) {}

  Fd file_;
};

}  // namespace weir::os
