#pragma once

#include <optional>
#include <string>
#include <vector>

#include "os/fd.hpp"

namespace weir::os {

/// A place in a hierarchy of cgroups, which need not exist. Listing, killing and removing cover those below
/// it too.
class Cgroup {
 public:
  explicit Cgroup(std::string path) : path_(std::move(path)) {}

  /// The top of the hierarchy of version 2, if this process may put processes in cgroups below it.
  static std::optional<Cgroup> writable_root();
  /// The top of a controller's hierarchy of version 1, if it has one.
  static std::optional<Cgroup> older_root(std::string_view controller);
  /// The one in which a controller accounts for a process, if it can be seen from here.
  static std::optional<Cgroup> of(int pid, std::string_view controller);

  const std::string& path() const { return path_; }
  Cgroup child(std::string_view name) const;
  Cgroup parent() const;
  /// One of that name, at any depth.
  std::optional<Cgroup> find(std::string_view name) const;

  /// Both create it if need be. Its parent must exist.
  Result<> create() const;
  Result<Fd> open() const;

  /// Gives it the files of a controller of version 2, which takes switching that on in all cgroups above.
  Result<> enable(std::string_view controller) const;
  Result<> write(std::string_view file, std::string_view value) const;
  /// Trimmed. Empty if there is no such file.
  std::string read(std::string_view file) const;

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
