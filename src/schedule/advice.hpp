#pragma once

// What `weir why` adds to a job's reason. It can take a while, so it works on a situation, on any thread.

#include "model/estimate.hpp"
#include "schedule/reasons.hpp"
#include "schedule/scheduler.hpp"

namespace weir::schedule {

struct Question {
  /// Taken with `job` in it.
  Situation situation;
  Ticket job;
  Verdict verdict;
  /// The other pools that would accept the job.
  std::vector<std::string> other_pools;
};

/// The jobs on the nodes that could run the job or, if a limit holds it back, those of its workspace. The
/// largest first.
std::vector<Holder> holders_for(const Question& question);

/// Tries changes to the job, each by a forecast of its own, and gives those that start it before `estimate`.
/// Of each kind of change it gives the smallest that helps. Those that cost the job least come first.
std::vector<Remedy> remedies_for(Question question, const Estimate& estimate);

}  // namespace weir::schedule
