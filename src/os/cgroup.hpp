#pragma once

#include <optional>
#include <string>
#include <vector>

#include "os/fd.hpp"

namespace weir::os {

/// A place in the cgroup v2 hierarchy, which need not exist. Each operation covers the cgroups below it too.
class Cgroup {
 public:
  explicit Cgroup(std::string path) : path_(std::move(path)) {}

  /// The top of the hierarchy, if this process may put processes in cgroups below it.
  static std::optional<Cgroup> writable_root();

  const std::string& path() const { return path_; }
  Cgroup child(std::string_view name) const;

  /// Creates it if need be. Its parent must exist.
  Result<Fd> open() const;

  std::vector<int> processes() const;

  /// Before Linux 5.14 a process that is forking can slip through, so repeat this until `remove` succeeds.
  void kill() const;

  /// False for as long as it holds a process.
  [[nodiscard]] bool remove() const;

 private:
  std::vector<Cgroup> children() const;

  std::string path_;
};

}  // namespace weir::os
