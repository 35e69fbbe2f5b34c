#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "model/time.hpp"

namespace weir::os {

struct Daemon {
  /// A program without a slash is looked for in the PATH of `environment`.
  std::vector<std::string> command;
  std::map<std::string, std::string> environment;
  /// Standard output and error are appended to this file, which is created with mode 0600.
  std::string log_file;
};

/// Starts a program that is no child of the caller: in its own session, in "/", reading /dev/null, with
/// default signals and none of the caller's descriptors. Returns its process id once it has been executed.
/// Safe from any thread.
Result<int> spawn_daemon(const Daemon& daemon);

struct Captured {
  /// As a shell reports it.
  int exit_code = 0;
  std::string output;
  std::string errors;
};

/// Runs a command to its end, in the caller's environment. Unavailable if it takes longer than `timeout`, in
/// which case its process group is killed. Safe from any thread.
Result<Captured> run_command(const std::vector<std::string>& command, Duration timeout);

/// A zombie is not alive.
bool is_alive(int pid);

/// Sends `signal` and waits until the process is no longer alive. Succeeds if it already is not. Unavailable
/// if it is still there after `timeout`.
Result<> end_process(int pid, int signal, Duration timeout);

/// Raises this process's limit on open files as far as it may. Its children still get the original limit.
void raise_open_files_limit();
std::uint64_t original_open_files_limit();

}  // namespace weir::os
