#pragma once

#include <map>
#include <optional>
#include <vector>

#include "agent/enclosure.hpp"
#include "os/process_table.hpp"
#include "os/spawn.hpp"
#include "os/watchlist.hpp"

namespace weir::agent {

/// All the processes of a job, as its supervisor owns them: this process's descendants, and whatever else is
/// in the job's cgroup. This process becomes a subreaper, so that however a job forks, none can leave the
/// tree. It must have SIGCHLD blocked.
class ProcessTree {
 public:
  explicit ProcessTree(Enclosure enclosure = {}) : enclosure_(std::move(enclosure)) {}

  /// Build it before the first `spawn`.
  const Enclosure& enclosure() const { return enclosure_; }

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

  /// True once nothing is left, by which time the cgroups are removed too.
  bool confirm_gone() const;

  std::vector<os::Process> members() const;

 private:
  Enclosure enclosure_;
  std::optional<int> main_;
  os::Fd child_exits_;
  int looks_ = 0;
  bool has_children_ = false;
  bool is_killing_ = false;
};

}  // namespace weir::agent
