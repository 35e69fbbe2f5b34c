#pragma once

// Runs a script that was written for Slurm, with no help from agent or server, so that it outlives both.
//
// Each node's main process listens for tasks. The first node waits for the others, and then runs the script
// with stand-ins for `srun` and `scontrol` on its PATH. `srun` opens a connection to a node for each task.
// When the script ends, so do the other nodes.

#include <string>
#include <string_view>
#include <vector>

namespace weir::batch {

/// Takes the arguments after the program's name, and gives the exit code.
using Program = int (*)(const std::vector<std::string>&);

/// The main process on each node. The arguments are the script's.
int run(const std::vector<std::string>& arguments);

int srun(const std::vector<std::string>& arguments);
int scontrol(const std::vector<std::string>& arguments);

/// The one of those two that this program was run as, or null.
inline Program find_stand_in(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  if (name == "srun") return srun;
  return name == "scontrol" ? scontrol : nullptr;
}

}  // namespace weir::batch
