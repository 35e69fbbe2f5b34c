#pragma once

// When a waiting job is expected to start, and what `weir why` says of it.

#include "model/job.hpp"
#include "model/quote.hpp"

namespace weir {

struct Estimate {
  std::optional<Time> start;
  /// What the time rests on, or why there is none.
  std::string note;
  /// The latest job that went ahead of it, and so made it later.
  std::optional<JobId> overtaken_by;

  std::string full_note() const {
    return overtaken_by ? fmt::format("{}; it became later when job {} went ahead", note, *overtaken_by)
                        : note;
  }
};

using Estimates = std::map<JobId, Estimate>;

struct Holder {
  static constexpr bool kPrintsEmptyFields = true;

  std::optional<JobId> job;
  std::string user;
  std::string workspace;
  GpuAmount gpus;
  std::optional<Time> expected_end;

  static void describe(auto& field) {
    field("job", &Holder::job,
          "Null if the caller may not view the workspace, whose jobs are then added up.");
    field("user", &Holder::user, "Whose job it is. Empty if job is null.");
    field("workspace", &Holder::workspace, "The job's workspace.");
    field("gpus", &Holder::gpus, "What it holds on the nodes that could run the waiting job.");
    field("expectedEnd", &Holder::expected_end, "From its time limit, or else its user's past jobs.");
  }
};

struct Remedy {
  std::string change;
  Time estimated_start;

  static void describe(auto& field) {
    field("change", &Remedy::change, "What to change, in the words of the command line.");
    field("estimatedStart", &Remedy::estimated_start, "When the job would then start.");
  }
};

struct Explanation {
  static constexpr bool kPrintsEmptyFields = true;

  JobId job;
  JobState state = JobState::Queued;
  std::optional<std::string> reason;
  std::string message;
  std::optional<Time> estimated_start;
  std::string estimate_note;
  std::vector<Holder> holders;
  std::vector<Remedy> remedies;
  std::optional<RentChoice> rent;
  std::optional<Time> rents_at;
  std::string rent_note;

  static void describe(auto& field) {
    field("job", &Explanation::job, "For an array, its first element that waits.");
    field("state", &Explanation::state, "Only a queued job has an estimate, holders and remedies.");
    field("reason", &Explanation::reason, "The binding constraint, in one word.");
    field("message", &Explanation::message, "The same in a sentence.");
    field("estimatedStart", &Explanation::estimated_start,
          "From running the scheduler forward, with no arrivals.");
    field("estimateNote", &Explanation::estimate_note, "What the estimate rests on, or why there is none.");
    field("holders", &Explanation::holders, "Who holds the GPUs that it could use, the largest first.");
    field("remedies", &Explanation::remedies, "Changes that would each start it sooner, the smallest first.");
    field("rent", &Explanation::rent, "The cheapest way to rent for it now, if there is one.");
    field("rentsAt", &Explanation::rents_at, "When Weir will rent for it. Null if it will not, or has.");
    field("rentNote", &Explanation::rent_note, "Why then, or why not.");
  }
};

}  // namespace weir
