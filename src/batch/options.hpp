#pragma once

// The options of `sbatch` and `srun`, as getopt reads them.

#include <span>
#include <string>
#include <vector>

#include "model/error.hpp"

namespace weir::batch {

struct Option {
  /// The long one, without hyphens.
  std::string name;
  std::string value;

  /// "--name=value", harmless for a terminal.
  std::string print() const;
  /// Its value, as a number from 1.
  Result<int> count() const;
};

/// Reads the options at the front of `words`, and leaves the rest there. One that Slurm is not known to have
/// takes a value only after an equals sign.
Result<std::vector<Option>> take_options(std::span<const std::string>& words);

}  // namespace weir::batch
