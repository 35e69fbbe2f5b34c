#pragma once

// The figures of a replay.

#include "model/cost_report.hpp"
#include "replay/history.hpp"
#include "replay/trace.hpp"

namespace weir::replay {

/// A number to three decimal places.
using Figure = Quantity<struct ThousandthUnit>;

}  // namespace weir::replay

template <>
struct weir::TextForm<weir::replay::Figure> {
  static constexpr std::string_view kName = "number";
  static constexpr bool kIsNumber = true;
  static std::string print(replay::Figure figure) {
    return print_decimal(figure.units(), {.stored = 3, .least_shown = 0});
  }
};

namespace weir::replay {

/// What became of some of the jobs. Waits and completion times are of those that finished.
struct Cohort {
  static constexpr bool kPrintsEmptyFields = true;

  std::string name;
  std::int64_t jobs = 0;
  std::int64_t finished = 0;
  std::optional<Figure> mean_wait;
  std::optional<Figure> median_wait;
  std::optional<Figure> p99_wait;
  std::optional<Figure> worst_wait;
  std::optional<Figure> mean_completion;
  Figure gpu_hours;
  std::int64_t preemptions = 0;

  static void describe(auto& field) {
    field("name", &Cohort::name);
    field("jobs", &Cohort::jobs);
    field("finished", &Cohort::finished);
    field("meanWaitSeconds", &Cohort::mean_wait);
    field("medianWaitSeconds", &Cohort::median_wait);
    field("p99WaitSeconds", &Cohort::p99_wait);
    field("worstWaitSeconds", &Cohort::worst_wait);
    field("meanCompletionSeconds", &Cohort::mean_completion);
    field("gpuHours", &Cohort::gpu_hours);
    field("preemptions", &Cohort::preemptions);
  }
};

/// The jobs that did not finish for one and the same reason.
struct Unfinished {
  Fate fate = Fate::Refused;
  std::string message;
  std::vector<std::string> jobs;

  static void describe(auto& field) {
    field("fate", &Unfinished::fate);
    field("message", &Unfinished::message);
    field("jobs", &Unfinished::jobs);
  }
};

struct Summary {
  static constexpr bool kPrintsEmptyFields = true;

  std::string configuration;
  Cohort all;
  std::int64_t refused = 0;
  std::int64_t stuck = 0;
  std::int64_t timed_out = 0;
  Figure span;
  Figure gpu_use;
  Figure lost_to_restarts;
  std::int64_t nodes_rented = 0;
  std::vector<CostTotal> cost;
  std::vector<Cohort> by_workspace;
  std::vector<Cohort> by_size;
  std::vector<Unfinished> unfinished;

  static void describe(auto& field) {
    field("configuration", &Summary::configuration);
    field("all", &Summary::all);
    field("refused", &Summary::refused);
    field("stuck", &Summary::stuck);
    field("timedOut", &Summary::timed_out);
    field("spanSeconds", &Summary::span);
    field("gpuUsePercent", &Summary::gpu_use);
    field("lostToRestartsPercent", &Summary::lost_to_restarts);
    field("nodesRented", &Summary::nodes_rented);
    field("cost", &Summary::cost);
    field("byWorkspace", &Summary::by_workspace);
    field("bySize", &Summary::by_size);
    field("unfinished", &Summary::unfinished);
  }
};

Summary summarise(std::string configuration, const Trace& trace, const History& history);

/// The time between submission and end that a finished job spent in no attempt.
Duration wait_of(const TracedJob& job, const JobRecord& record);

/// The least of the `sorted` values that `percent` in a hundred of them do not exceed.
Duration percentile(std::span<const Duration> sorted, double percent);

}  // namespace weir::replay
