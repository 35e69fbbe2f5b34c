#pragma once

#include <memory>

#include "model/job_spec.hpp"

namespace weir {

enum class JobState : std::uint8_t { Queued, Starting, Running, Stopping, Succeeded, Failed, Cancelled };
constexpr auto names(JobState /*tag*/) {
  return words("queued", "starting", "running", "stopping", "succeeded", "failed", "cancelled");
}
constexpr bool is_finished(JobState state) {
  return state >= JobState::Succeeded;
}

/// Why an attempt or a job ended.
enum class Cause : std::uint8_t {
  Completed,  ///< Exit code 0.
  NonZeroExit,
  TimeLimit,
  Cancelled,
  StartFailed,  ///< No such account, directory or command.
  NodeLost,     ///< A static node fell silent, restarted or was removed, or a supervisor died.
  Interrupted,  ///< A rented node is gone or restarted. The job runs again, and this uses no retry.
};
constexpr auto names(Cause /*tag*/) {
  return words("completed", "nonZeroExit", "timeLimit", "cancelled", "startFailed", "nodeLost",
               "interrupted");
}

enum class WaitReason : std::uint8_t {
  Resources,         ///< The nodes that could run it are busy.
  Priority,          ///< There is room, but it is held for a job ahead.
  ArrayLimit,        ///< Enough elements of its array run already.
  NoNodes,           ///< Nothing is known of the pool's nodes yet.
  NodesUnavailable,  ///< The nodes that could run it are drained or unreachable.
  Infeasible,        ///< Since it was submitted, the pool has lost every node and type that could run it.
  NodeStarting,      ///< A node that has room for it is on its way.
  MaxNodes,          ///< A node could be rented, but the group is full.
  CannotRent,        ///< The provider refuses, or the group is paused.
};
constexpr auto names(WaitReason /*tag*/) {
  return words("resources", "priority", "arrayLimit", "noNodes", "nodesUnavailable", "infeasible",
               "nodeStarting", "maxNodes", "cannotRent");
}

struct Wait {
  WaitReason reason;
  std::string message;
};

/// What all jobs of one request share. It never changes.
struct Submission {
  SubmissionId id;
  std::string user;
  Time submitted_at;
  /// With its pool and workspace filled in, and without the inherited environment.
  JobSpec spec;
  std::string description;
  std::map<std::string, std::string> labels;
  /// The inherited environment, encrypted. The store keeps it apart, and erases it when the last job ends.
  std::string sealed_environment;

  static void describe(auto& field) {
    field("id", &Submission::id);
    field("user", &Submission::user);
    field("submittedAt", &Submission::submitted_at);
    field("spec", &Submission::spec);
    field("description", &Submission::description);
    field("labels", &Submission::labels);
  }
};

struct Attempt {
  AttemptId id;
  NodeId node;
  std::string node_name;
  /// The indexes of its devices.
  std::vector<int> gpus;
  Claim claim;
  std::string account;
  Bytes log_limit;
  Duration grace{};
  Time assigned_at;
  std::optional<Time> started_at;
  /// When its supervisor is due to kill it, for its time limit or a cancellation.
  std::optional<Time> must_end_by;
  std::optional<Time> ended_at;
  std::optional<Cause> cause;
  std::optional<int> exit_code;
  std::string message;
  /// What the ledger has for this attempt, and up to when.
  Cost cost;
  Time charged_until;

  static void describe(auto& field) {
    field("id", &Attempt::id);
    field("node", &Attempt::node);
    field("nodeName", &Attempt::node_name);
    field("gpus", &Attempt::gpus);
    field("claim", &Attempt::claim);
    field("account", &Attempt::account);
    field("logLimit", &Attempt::log_limit);
    field("grace", &Attempt::grace);
    field("assignedAt", &Attempt::assigned_at);
    field("startedAt", &Attempt::started_at);
    field("mustEndBy", &Attempt::must_end_by);
    field("endedAt", &Attempt::ended_at);
    field("cause", &Attempt::cause);
    field("exitCode", &Attempt::exit_code);
    field("message", &Attempt::message);
    field("cost", &Attempt::cost);
    field("chargedUntil", &Attempt::charged_until);
  }
};

/// How a job finished.
struct Conclusion {
  Time at;
  Cause cause = Cause::Completed;
  std::string message;

  static void describe(auto& field) {
    field("at", &Conclusion::at);
    field("cause", &Conclusion::cause);
    field("message", &Conclusion::message);
  }
};

struct Job {
  JobId id;
  /// Never null. The store keeps it once for all jobs of an array.
  std::shared_ptr<const Submission> submission;
  JobState state = JobState::Queued;
  /// Oldest first. Only the last can be current, and it is exactly while the job is starting, running or
  /// stopping.
  std::vector<Attempt> attempts;
  /// Who asked to cancel it, if anyone has.
  std::string cancelled_by;
  std::optional<Conclusion> conclusion;

  const JobSpec& spec() const { return submission->spec; }
  bool has_current_attempt() const { return state != JobState::Queued && !is_finished(state); }
  static void describe(auto& field) {
    field("id", &Job::id);
    field("state", &Job::state);
    field("attempts", &Job::attempts);
    field("cancelledBy", &Job::cancelled_by);
    field("conclusion", &Job::conclusion);
  }
};

}  // namespace weir
