#pragma once

#include <map>
#include <set>

#include "model/job_spec.hpp"

namespace weir::batch {

/// What a script's #SBATCH lines come to.
struct Directives {
  /// The flags of `weir submit` that mean the same, each with its values.
  std::map<std::string, std::vector<std::string>, std::less<>> flags;
  BatchScript batch;
  /// Set if only these of the submitter's variables are to be passed on.
  std::optional<std::set<std::string>> exported;
  /// A line for each directive that has no effect, or another than in Slurm.
  std::vector<std::string> notes;
};

/// Fails for a directive that cannot be read, or without which the job would run at the wrong time. Errors
/// and notes name `source` and the line.
Result<Directives> read_directives(std::string_view source, std::string_view script);

}  // namespace weir::batch
