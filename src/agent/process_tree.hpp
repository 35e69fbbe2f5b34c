#pragma once

#include <map>
#include <optional>
#include <vector>

#include "os/cgroup.hpp"
#include "os/process_table.hpp"
#include "os/spawn.hpp"
#include "os/watchlist.hpp"

namespace weir::agent {

/// All the processes of a job, as its supervisor owns them: this process's descendants, and whatever else is
/// in the job's cgroup. This process becomes a subreaper, so that however a job forks, none can leave the
/// tree. It must have SIGCHLD blocked.
class ProcessTree {
 public:
  /// `cgroup` may be empty. One that cannot be made is done without.
  explicit ProcessTree(const std::string& cgroup);

  /// The first is the main process.
  Result<os::Child> spawn(os::SpawnOptions options);

  /// Wakes when there may be something to reap, or the last process may be gone.
  void watch(os::Watchlist& list);
  /// Reaps what has ended, and returns the wait statuses by process id.
  std::map<int, int> reap();

  /// Sends `signal` to each process once, and wakes those that are suspended so that they can act on it.
  void warn(int signal) const;
  /// A process that is forking can slip through, so repeat this until `confirm_gone`.
  void kill();

  /// True once nothing is left, by which time the cgroup is removed too.
  bool confirm_gone() const;

  std::vector<os::Process> members() const;

 private:
  std::optional<os::Cgroup> cgroup_;
  std::optional<int> main_;
  os::Fd child_exits_;
  int looks_ = 0;
  bool has_children_ = false;
  bool is_killing_ = false;
};

}  // namespace weir::agent
