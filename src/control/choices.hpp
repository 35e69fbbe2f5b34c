#pragma once

// What a waiting job is told about renting: why it does not, when it will, and what that would cost.

#include "control/state.hpp"

namespace weir::control {

/// For a job that the scheduler has.
Wait wait_of(const State& state, const Job& job);

/// When the nodes that are on their way for the job should be ready, if some are.
std::optional<Time> nodes_ready_at(const State& state, JobId job);

/// As the last three fields of a `Quote`.
struct RentOutlook {
  std::optional<RentChoice> rent;
  std::optional<Time> rents_at;
  std::string note;
};

/// For a job that the scheduler has.
RentOutlook rent_outlook(const State& state, const Job& job);
/// For a job that would be submitted now. Its estimate may yet bring `rents_at` forward.
RentOutlook rent_outlook(const State& state, const JobSpec& spec);

}  // namespace weir::control
