#pragma once

// The queue, a window at a time. Sorting all that waits takes long, so the owning thread only takes a roll.

#include "control/state.hpp"
#include "model/queue_window.hpp"
#include "schedule/order.hpp"

namespace weir::control {

using JobFilter = std::function<bool(const Job&)>;

struct Roll {
  struct OfPool {
    /// Those that its engine has, or that have been promised their seats.
    std::vector<JobId> first;
    schedule::Lineup rest;
  };

  /// In order of id.
  std::vector<JobId> wanted;
  std::vector<OfPool> pools;
};

struct Place {
  JobId job;
  std::optional<int> position;
};

Roll take_roll(const State& state, const JobFilter& is_wanted);

/// The wanted jobs, in the order and with the positions that `queue_of` gives them. For any thread.
std::vector<Place> waiting_in_order(const Roll& roll);

/// Those that are expected to end soonest come first.
std::vector<Place> running_in_order(const State& state, const JobFilter& is_wanted);

/// The waiting jobs that nodes are being kept for.
std::vector<Place> reserving(const State& state, const JobFilter& is_wanted);

/// Jobs that have finished since their places were found are left out.
std::vector<QueueEntry> entries_at(const State& state, std::span<const Place> places);

}  // namespace weir::control
