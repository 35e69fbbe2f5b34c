#pragma once

// What one `srun` comes to: which tasks, on which nodes, with which variables.

#include "batch/allocation.hpp"

namespace weir::batch {

struct Step {
  struct Placed {
    Peer node;
    Environment environment;
  };

  std::vector<std::string> command;
  /// In the order of SLURM_PROCID.
  std::vector<Placed> tasks;
  std::string directory;
  /// Patterns of file names, or empty.
  std::string output;
  std::string error;
  bool labels_lines = false;
  bool ends_with_first_failure = true;
  /// The options that have no effect.
  std::vector<std::string> ignored;
};

Result<Step> plan_step(std::span<const std::string> arguments, const std::vector<Peer>& nodes,
                       Environment variables);

}  // namespace weir::batch
