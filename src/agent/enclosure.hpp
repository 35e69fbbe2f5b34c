#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/units.hpp"
#include "os/cgroup.hpp"
#include "os/spawn.hpp"

namespace weir::agent {

/// The paths of an attempt's cgroups. Each may be empty.
struct Cgroups {
  /// Of version 2. It holds the processes together, and is done without if it cannot be made.
  std::string home;
  /// Where each limit is enforced: in `home`, or else in a cgroup of version 1.
  std::string memory;
  std::string cpus;
  std::string devices;

  static void describe(auto& field) {
    field("home", &Cgroups::home);
    field("memory", &Cgroups::memory);
    field("cpus", &Cgroups::cpus);
    field("devices", &Cgroups::devices);
  }
};

struct Limits {
  Bytes memory;
  Cpus cpus;
  std::vector<std::string> closed_files;
};

/// An attempt's cgroups, in whichever hierarchies the node has.
class Enclosure {
 public:
  /// One that encloses nothing.
  Enclosure() = default;
  Enclosure(Cgroups cgroups, Limits limits);

  /// Makes the cgroups, and sets each limit that has one. Even after an error, `remove` them.
  Result<> build() const;
  /// Has a process start inside.
  Result<> admit(os::SpawnOptions& options) const;

  std::vector<int> processes() const;
  void kill() const;
  /// False for as long as it holds a process.
  [[nodiscard]] bool remove() const;

  bool ran_out_of_memory() const;

 private:
  bool is_home(const std::string& path) const { return path == cgroups_.home; }
  Result<> limit_memory(const os::Cgroup& cgroup) const;
  Result<> limit_cpus(const os::Cgroup& cgroup) const;
  Result<> close_devices(const os::Cgroup& cgroup) const;

  Cgroups cgroups_;
  Limits limits_;
  /// Each once, and the home first.
  std::vector<os::Cgroup> all_;
};

/// Whether the kernel has killed a process of this memory cgroup for the cgroup's own limit, and not because
/// the whole node was short.
bool ran_out_of_memory(const os::Cgroup& cgroup);

}  // namespace weir::agent
