// What the simulator reads.

#include <algorithm>

#include "replay/openb.hpp"
#include "replay/spot_trace.hpp"
#include "replay/trace.hpp"
#include "targets.hpp"

namespace weir::fuzz {
namespace {

bool job_trace(std::string_view input) {
  const Result<replay::Trace> trace = replay::parse_trace("input", std::string(input));
  if (!trace) return false;
  ensure(!trace->empty() && std::ranges::is_sorted(*trace, {}, &replay::TracedJob::submit),
         "a trace has jobs, in order");
  for (const replay::TracedJob& job : *trace)
    ensure(job.duration >= 0ms && job.gpus >= GpuAmount() && job.nodes > 0, "a job's amounts make sense");
  return true;
}

bool openb(std::string_view input) {
  const Result<replay::Table> table = replay::Table::parse("input", std::string(input));
  if (!table) return false;
  const bool has_nodes = replay::nodes_in(*table).has_value();
  return replay::pods_in(*table) || has_nodes;
}

bool spot_trace(std::string_view input) {
  const Result<replay::SpotTrace> trace = replay::read_spot_trace(write_scratch("zone.json", input));
  if (!trace) return false;
  if (const std::optional<Duration> shortage = trace->next_shortage(1h))
    ensure(!trace->has_capacity_at(*shortage), "there is no capacity in a shortage");
  return true;
}

}  // namespace

Targets trace_targets() {
  return {{"job_trace", job_trace}, {"openb", openb}, {"spot_trace", spot_trace}};
}

}  // namespace weir::fuzz
