#pragma once

// Processes as /proc shows them.

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "model/time.hpp"

namespace weir::os {

struct Process {
  int pid = 0;
  int parent = 0;
  int group = 0;
  int session = 0;
  /// On the clock of `uptime`, rounded down. With `pid`, it tells a process from a later one of that id.
  Duration started{};
};

/// Nothing for a zombie, unless it still has threads that run.
std::optional<Process> find_process(int pid);

/// Not one instant's view: it can miss a process that starts, or loses its parent, meanwhile.
std::vector<Process> all_processes();

/// Adds to `pids` all of their descendants in `table`.
void add_descendants(const std::vector<Process>& table, std::set<int>& pids);

/// Whether the process was executed with `entry`, written as NAME=value, in its environment.
bool was_started_with(const Process& process, std::string_view entry);

/// What it was executed with, unless it has overwritten that.
std::map<std::string, std::string> environment_of(int pid);

/// Does nothing if the process has ended, even if another now has its id.
void send_signal(const Process& process, int signal);

}  // namespace weir::os
