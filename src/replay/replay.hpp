#pragma once

#include <functional>

#include "replay/cluster.hpp"
#include "replay/history.hpp"
#include "replay/spot_trace.hpp"

namespace weir::replay {

struct Options {
  /// From a rented node's launch until it can take jobs.
  Duration boot_time = 120s;
  /// The work that a job gains each time it is preempted.
  Duration restart_penalty = 60s;
  /// Without any, spot nodes can always be had and are never taken back.
  std::vector<SpotTrace> spot_traces;
  /// Told how many jobs are done with.
  std::function<void(std::size_t)> on_progress;
};

/// Runs the server's own controller over `trace`, on a virtual clock and with no latency. What happens in one
/// instant reaches it in one round, ends before arrivals. The same inputs always give the same history.
Result<History> replay(const Cluster& cluster, const Trace& trace, const Options& options);

}  // namespace weir::replay
