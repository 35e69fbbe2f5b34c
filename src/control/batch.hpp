#pragma once

// What a batch script sees of its job, in Slurm's words.

#include "model/job.hpp"

namespace weir::control {

struct Meeting {
  /// In the order of the ranks.
  std::vector<std::string> addresses;
  int port = 0;
};

/// For one rank of the job's last attempt: those of `model/batch_variables.hpp`, but for the key, and
/// Slurm's.
Environment batch_variables(const Job& job, const Rank& rank, const Meeting& meeting);

}  // namespace weir::control
