#pragma once

#include <span>

#include "model/estimate.hpp"

namespace weir {

struct RankStatus {
  static constexpr bool kPrintsEmptyFields = true;

  std::string node;
  GpuAmount gpus;
  std::vector<int> gpu_indexes;
  std::optional<int> exit_code;
  std::vector<Limit> not_enforced;

  static void describe(auto& field) {
    field("node", &RankStatus::node, "Where it ran.");
    field("gpus", &RankStatus::gpus, "How many it held there, or the share of one.");
    field("gpuIndexes", &RankStatus::gpu_indexes, "The devices that it held.");
    field("exitCode", &RankStatus::exit_code, "Of its command on this node.");
    field("notEnforced", &RankStatus::not_enforced, "What is counted for it there, but nothing holds it to.");
  }
};

struct AttemptStatus {
  static constexpr bool kPrintsEmptyFields = true;

  int number = 0;
  std::vector<std::string> nodes;
  std::vector<RankStatus> ranks;
  Time assigned_at;
  std::optional<Time> started_at;
  std::optional<Time> ended_at;
  std::optional<Cause> cause;
  std::optional<Preemption> preemption;
  std::optional<int> exit_code;
  std::string message;
  Cost cost;
  std::optional<std::string> engine_id;

  static void describe(auto& field) {
    field("number", &AttemptStatus::number, "From 1. The job sees it as WEIR_ATTEMPT.");
    field("nodes", &AttemptStatus::nodes, "Where it ran.");
    field("ranks", &AttemptStatus::ranks, "Its part on each node, in the order of NODE_RANK.");
    field("assignedAt", &AttemptStatus::assigned_at,
          "When it was given its GPUs. Its cost counts from here.");
    field("startedAt", &AttemptStatus::started_at, "When its command started.");
    field("endedAt", &AttemptStatus::ended_at,
          "When its last process was gone, or it was given up for lost.");
    field("cause", &AttemptStatus::cause, "Why it ended.");
    field("preemption", &AttemptStatus::preemption, "Set if it was told to make room.");
    field("exitCode", &AttemptStatus::exit_code,
          "As a shell gives it: 128 plus the number of a fatal signal.");
    field("message", &AttemptStatus::message, "More about its end.");
    field("cost", &AttemptStatus::cost, "Its share of its nodes' price.");
    field("engineId", &AttemptStatus::engine_id, "What its pool's engine calls it.");
  }
};

struct ArrayStatus {
  static constexpr bool kPrintsEmptyFields = true;

  int queued = 0;
  int running = 0;
  int succeeded = 0;
  int failed = 0;
  int cancelled = 0;

  static void describe(auto& field) {
    field("queued", &ArrayStatus::queued, "Elements that wait.");
    field("running", &ArrayStatus::running, "Elements that are starting, running or stopping.");
    field("succeeded", &ArrayStatus::succeeded, "Elements that succeeded.");
    field("failed", &ArrayStatus::failed, "Elements that failed.");
    field("cancelled", &ArrayStatus::cancelled, "Elements that were cancelled.");
  }
};

struct JobStatus {
  static constexpr bool kPrintsEmptyFields = true;

  JobState state = JobState::Queued;
  std::optional<std::string> reason;
  std::string message;
  std::optional<int> exit_code;
  std::string user;
  Time submitted_at;
  std::optional<Time> started_at;
  std::optional<Time> ended_at;
  std::optional<Time> estimated_start;
  std::string estimate_note;
  std::optional<int> position;
  std::map<std::string, std::string> origins;
  Cost cost;
  std::vector<AttemptStatus> attempts;
  std::optional<ArrayStatus> array;
  std::optional<Time> expires_at;
  std::optional<std::string> service;

  static void describe(auto& field) {
    field("state", &JobStatus::state, "An array has succeeded only if all of its elements have.");
    field("reason", &JobStatus::reason, "One word for why a queued job waits, or why a finished one ended.");
    field("message", &JobStatus::message, "The reason in a sentence, or a warning to a job that runs.");
    field("exitCode", &JobStatus::exit_code, "That of the attempt that finished the job, if it had one.");
    field("user", &JobStatus::user, "Who submitted it.");
    field("submittedAt", &JobStatus::submitted_at, "When it was accepted.");
    field("startedAt", &JobStatus::started_at, "When its command first started.");
    field("endedAt", &JobStatus::ended_at, "When it finished.");
    field("estimatedStart", &JobStatus::estimated_start,
          "For a queued job, from running the scheduler forward with no arrivals. It follows a change after "
          "a moment.");
    field("estimateNote", &JobStatus::estimate_note, "What the estimate rests on, or why there is none.");
    field("position", &JobStatus::position,
          "In the list of the queue: its place among its pool's waiting jobs, from 1.");
    field("origins", &JobStatus::origins,
          "For each field of the spec that was filled in or changed, where its value came from.");
    field("cost", &JobStatus::cost, "Of all its attempts so far, internal rates included.");
    field("attempts", &JobStatus::attempts, "Its runs, oldest first.");
    field("array", &JobStatus::array, "Set on an array as a whole, whose elements are jobs of their own.");
    field("expiresAt", &JobStatus::expires_at, "While it runs: when its time limit is reached.");
    field("service", &JobStatus::service, "The service that it is a replica of.");
  }
};

using JobResource = Resource<JobSpec, JobStatus>;

/// A job at one moment, with what is known of it but not stored. Cheap to take, and safe to hand to any
/// thread.
struct JobSnapshot {
  /// The cost of its current attempt includes what has accrued since the last ledger row.
  Job job;
  /// Set exactly if the job is queued.
  std::shared_ptr<const Wait> wait;
  Estimate estimate;
  std::optional<int> position;
};

JobStatus status_of(const JobSnapshot& snapshot);
JobResource present(const JobSnapshot& snapshot);

/// An array as a whole, from all of its elements.
JobResource present_array(std::span<const JobSnapshot> elements);

}  // namespace weir
