#pragma once

// What a batch script sees of its job, in Slurm's words.

#include "control/state.hpp"

namespace weir::control {

/// For one rank of the job's last attempt: those of `model/batch_variables.hpp`, but for the key, and
/// Slurm's.
Environment batch_variables(const State& state, const Job& job, const Rank& rank);

/// Those of them that tell an element of its array.
Environment array_variables(const Job& job);

}  // namespace weir::control
