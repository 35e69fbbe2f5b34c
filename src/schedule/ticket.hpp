#pragma once

// Jobs as the scheduler sees them. These are plain values, which any thread may hold.

#include "model/job.hpp"

namespace weir::schedule {

/// How many elements of one array may run at once.
struct ArrayLimit {
  SubmissionId array;
  int limit = 0;

  auto operator<=>(const ArrayLimit&) const = default;
};

/// What the jobs of one submission ask for.
struct Terms {
  std::string pool;
  std::string workspace;
  std::string user;
  int priority = kDefaultPriority;
  Request request;
  bool preemptible = true;
  std::optional<Duration> time_limit;
  /// Set if it wants less than the pool's.
  std::optional<Duration> grace;
  std::optional<ArrayLimit> array;
  /// Whether its priority, or a time slice, is a ground against others.
  bool may_preempt = true;

  auto operator<=>(const Terms&) const = default;
};

struct Ticket {
  JobId job;
  std::shared_ptr<const Terms> terms;
  bool has_run = false;
  /// When its last attempt ended, if that was by preemption.
  std::optional<Time> preempted_at;
  /// How long preemptions have made it wait, up to that attempt.
  Duration set_back{};
  /// How often it was preempted for a time slice.
  int slices = 0;
};

/// What a job holds on one node.
struct Seat {
  NodeId node;
  Claim claim;
  /// The indexes of its devices.
  std::vector<int> gpus;

  bool operator==(const Seat&) const = default;
};

enum class Stage : std::uint8_t {
  Promised,  ///< Its seats are kept for it, until the jobs that are leaving them have gone.
  Running,
  Leaving,  ///< It has been told to stop, so its seats can be promised to another.
  Stuck,    ///< It should have left long ago. Nothing more is expected of it.
};

/// A job that has seats.
struct Tenancy {
  Ticket ticket;
  /// In the order of its ranks.
  std::vector<Seat> seats;
  Stage stage = Stage::Running;
  Time since;
  /// The waiting jobs whose reservations it passed.
  std::vector<JobId> passed;
  /// While it is leaving: the end of its grace.
  Time gone_by;
  /// What a job that an engine places holds instead of seats.
  GpuAmount in_engine;

  /// How long preemptions have made it wait, in all.
  Duration set_back() const { return ticket.set_back + (since - ticket.preempted_at.value_or(since)); }

  /// The ticket with which it returns to the queue.
  Ticket after_preemption(Ground ground, Time now) const {
    return {.job = ticket.job,
            .terms = ticket.terms,
            .has_run = true,
            .preempted_at = now,
            .set_back = set_back(),
            .slices = ticket.slices + (ground == Ground::TimeSlice ? 1 : 0)};
  }
};

}  // namespace weir::schedule
