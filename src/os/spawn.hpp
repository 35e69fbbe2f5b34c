#pragma once

// The one way in which Weir creates a process.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "os/account.hpp"
#include "os/file.hpp"

namespace weir::os {

/// For an environment that has no PATH.
inline constexpr std::string_view kDefaultPath =
    "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

struct SpawnOptions {
  std::vector<std::string> command;
  /// What to execute, if not the command's first word. A name without a slash is looked for in the PATH of
  /// `environment`. No shell is involved.
  std::string program;
  std::map<std::string, std::string> environment;
  /// These become the child's descriptors 0, 1, 2 and so on. It gets no others.
  std::vector<int> descriptors;
  /// Makes descriptor 0 its controlling terminal.
  bool has_terminal = false;
  /// Only root may give one.
  std::optional<Account> account;
  /// Entered as `account`. Empty for the caller's.
  std::string directory;
  std::optional<Mode> umask;
  /// An open cgroup to start in. If the kernel refuses, the child starts in the caller's, or with
  /// `needs_cgroup` not at all.
  Fd cgroup;
  bool needs_cgroup = false;
  /// The open `tasks` files of cgroups of version 1, which it must join.
  std::vector<Fd> older_cgroups;
  /// Makes it a child of init, or of the nearest subreaper, so that the caller need not reap it.
  bool detached = false;
};

struct SpawnFailure {
  Error error;
  /// If executing the program is what failed: 127 for a missing one, else 126.
  std::optional<int> exit_code;
};

/// A process on its way to executing its program. Unless it is detached, the caller must reap it.
class Child {
 public:
  /// The child gets a session of its own and default signals. This does not wait for it, since entering a
  /// directory or loading a program can hang. Safe from any thread.
  static Result<Child> spawn(SpawnOptions options);

  /// For a detached child, known only after `await_exec`.
  int pid() const { return pid_; }

  /// Readable once `await_exec` is about to return.
  int descriptor() const { return reports_.get(); }

  /// Call once. Also succeeds for a child that a signal killed on the way.
  std::expected<void, SpawnFailure> await_exec();

 private:
  Child(int pid, Fd reports, const SpawnOptions& options);

  int pid_;
  Fd reports_;
  std::string program_;
  std::string account_;
  std::string directory_;
};

/// Waits for a child to end, and returns its status as waitpid does.
int reap(int pid);

/// A status from waitpid as a shell reports it.
int exit_code_of(int status);

}  // namespace weir::os
