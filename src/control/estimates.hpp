#pragma once

// Start estimates. They are worked out on another thread, from a situation, and come back as an input.
// They are not stored, and decide only whether a job bursts before its `burstAfter` is over.

#include "control/requests.hpp"
#include "schedule/advice.hpp"

namespace weir::control {

/// When the next situation is wanted, if one is. The larger the queue and the cluster, the rarer that is.
std::optional<Time> next_forecast_at(const State& state);

/// If one is due. No other is until its estimates are back.
std::optional<schedule::Situation> take_situation(State& state);

/// For any thread.
Estimates forecast(const schedule::Situation& situation);

/// Records who went ahead of the jobs that are now expected later.
void adopt(State& state, Estimates estimates);

/// For a waiting job.
Estimate estimate_of(const State& state, const Job& job);

/// All that can be said of the job at once, and for one that the scheduler has, what takes longer.
struct Inquiry {
  Explanation explanation;
  std::optional<schedule::Question> question;
  std::optional<JobId> overtaken_by;
};
Inquiry inquire(const State& state, const Job& job);

/// For any thread.
Explanation answer(Inquiry inquiry);

/// All that can be said at once of a job that is not submitted, and what its estimate takes.
struct Tender {
  Quote quote;
  /// With the job in it, unless no owned node could run that.
  std::optional<schedule::Situation> situation;
  JobId job;
};
/// Fails as submitting would.
Result<Tender> tender(const State& state, std::string_view user, JobRequest request);

/// For any thread.
Quote answer(Tender tender);

}  // namespace weir::control
