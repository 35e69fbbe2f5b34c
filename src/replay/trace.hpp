#pragma once

// The jobs that a replay submits.

#include "model/units.hpp"
#include "replay/table.hpp"

namespace weir::replay {

struct TracedJob {
  std::string id;
  Time submit;
  /// The work that it has to do. The scheduler never sees this.
  Duration duration{};
  /// On all its nodes together: a whole number, or a share of one.
  GpuAmount gpus;
  /// If more than 1, its GPUs are spread evenly over this many nodes. Otherwise they fill whole nodes.
  int nodes = 1;
  /// These two are empty where the trace does not say.
  std::string user;
  std::string workspace;
  std::optional<int> priority;
  std::optional<Duration> time_limit;
  /// These two are per node.
  std::optional<Cpus> cpus;
  std::optional<Bytes> memory;
};

/// In order of submission, and within one instant in the file's order. Never empty, and no id is there twice.
using Trace = std::vector<TracedJob>;

/// Reads Weir's own columns, or those of Helios, Philly, ITP or `sacct -P`. An error names row and cause.
Result<Trace> read_trace(const std::string& path);
/// `name` is for errors.
Result<Trace> parse_trace(std::string name, std::string bytes);

}  // namespace weir::replay
