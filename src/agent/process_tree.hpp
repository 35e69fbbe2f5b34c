#pragma once

#include <optional>
#include <vector>

#include "os/cgroup.hpp"
#include "os/process_table.hpp"
#include "os/spawn.hpp"

namespace weir::agent {

/// All the processes of a job, as its supervisor owns them: this process's descendants, and whatever else is
/// in the job's cgroup. This process becomes a subreaper, so that however a job forks, none can leave the
/// tree.
class ProcessTree {
 public:
  /// `cgroup` may be empty. One that cannot be made is done without.
  explicit ProcessTree(const std::string& cgroup);

  /// Starts the main process.
  Result<os::Child> spawn(os::SpawnOptions options);

  /// Reaps what has ended. Returns the main process's wait status, if it is among them.
  std::optional<int> reap();

  /// Sends `signal` to each process once, and wakes those that are suspended so that they can act on it.
  void warn(int signal) const;
  /// A process that is forking can slip through, so repeat this until `confirm_gone`.
  void kill();

  /// While this holds, SIGCHLD announces that there is something to reap.
  bool has_children() const { return has_children_; }
  /// True once nothing is left, by which time the cgroup is removed too.
  bool confirm_gone() const;

 private:
  std::vector<os::Process> members() const;

  std::optional<os::Cgroup> cgroup_;
  std::optional<int> main_;
  bool main_reaped_ = false;
  bool has_children_ = false;
  bool is_killing_ = false;
};

}  // namespace weir::agent
