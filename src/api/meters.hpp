#pragma once

// What the server counts for /metrics, from its start.

#include <array>
#include <atomic>

#include "model/rows.hpp"

namespace weir::api {

/// For the owning thread.
struct CommitMeters {
  /// In seconds.
  static constexpr std::array kBounds{0.001, 0.005, 0.025, 0.1, 0.5, 2.5};

  /// Those that took no longer than each bound.
  std::array<std::int64_t, kBounds.size()> within{};
  std::int64_t commits = 0;
  double seconds = 0;
  std::int64_t failures = 0;
  std::map<JobState, std::int64_t> finished_jobs{
      {JobState::Succeeded, 0}, {JobState::Failed, 0}, {JobState::Cancelled, 0}};

  void add(const Changes& changes, std::chrono::duration<double> took) {
    ++commits;
    seconds += took.count();
    for (std::size_t index = 0; index < kBounds.size(); ++index)
      within.at(index) += took.count() <= kBounds.at(index) ? 1 : 0;
    for (const Job& job : changes.jobs) {
      if (is_finished(job.state)) ++finished_jobs[job.state];
    }
  }
};

/// For any thread.
struct RequestMeters {
  std::atomic<std::int64_t> requests;
  std::atomic<std::int64_t> server_errors;
  std::atomic<std::int64_t> failed_logins;
};

}  // namespace weir::api
