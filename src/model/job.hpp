#pragma once

#include <memory>

#include "model/job_spec.hpp"
#include "model/ledger.hpp"
#include "model/serving.hpp"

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
  StartFailed,       ///< No such account, directory or command.
  NodeLost,          ///< A static node fell silent, restarted or was removed, or a supervisor died.
  Interrupted,       ///< A rented node is gone or restarted. The job runs again, and this uses no retry.
  Preempted,         ///< It made room for another job. It runs again, and this uses no retry.
  DependencyFailed,  ///< A job that it was to run after did not succeed.
  Budget,            ///< Its workspace could not pay for another hour. It runs again, and this uses no retry.
  MaxCost,
  OutOfMemory,
  Idle,          ///< Its GPUs were taken back for its idleTimeout.
  NodeFault,     ///< Its start failed through no fault of its own. It runs again, and this uses no retry.
  OutputsLost,   ///< Its command succeeded, but its outputs could not be stored.
  LeaseExpired,  ///< This and the next are how a lease succeeds.
  Released,
  Unhealthy,  ///< A service's replica failed its health check.
};
constexpr auto names(Cause /*tag*/) {
  return words("completed", "nonZeroExit", "timeLimit", "cancelled", "startFailed", "nodeLost", "interrupted",
               "preempted", "dependencyFailed", "budget", "maxCost", "outOfMemory", "idle", "nodeFault",
               "outputsLost", "leaseExpired", "released", "unhealthy");
}

enum class WaitReason : std::uint8_t {
  Resources,          ///< The nodes that could run it are busy.
  Priority,           ///< There is room, but it is held for a job ahead.
  ArrayLimit,         ///< Enough elements of its array run already.
  NoNodes,            ///< Nothing is known of the pool's nodes yet.
  NodesUnavailable,   ///< The nodes that could run it are drained or unreachable.
  Infeasible,         ///< Since it was submitted, the pool has lost every node and type that could run it.
  NodeStarting,       ///< A node that has room for it is on its way.
  MaxNodes,           ///< A node could be rented, but the group is full.
  CannotRent,         ///< The provider refuses, or the group is paused.
  Preempting,         ///< The jobs that make room for it are ending.
  Limit,              ///< It would take its workspace past a maxGpus.
  Guarantee,          ///< The free GPUs are guaranteed to others, and it cannot borrow.
  Held,               ///< Until someone lets it go.
  Dependency,         ///< A job that it is to run after has not finished.
  BackingOff,         ///< Its last start failed.
  Budget,             ///< A node could be rented, but its workspace cannot pay.
  MaxCost,            ///< A node could be rented, but not within its maxCost.
  Files,              ///< A cloud's node could be rented, but the job's files would not be there.
  Engine,             ///< Its pool's engine has not started it, or has enough jobs waiting.
  EngineUnavailable,  ///< Its pool's engine does not answer, or does not take it for now.
};
constexpr auto names(WaitReason /*tag*/) {
  return words("resources", "priority", "arrayLimit", "noNodes", "nodesUnavailable", "infeasible",
               "nodeStarting", "maxNodes", "cannotRent", "preempting", "limit", "guarantee", "held",
               "dependency", "backingOff", "budget", "maxCost", "files", "engine", "engineUnavailable");
}

struct Wait {
  WaitReason reason;
  std::string message;
};

/// What makes a job one of a service's replicas.
struct Replica {
  std::string service;
  /// Of the service, when this was made.
  std::int64_t revision = 0;
  /// Nothing if each attempt is given a port of its own.
  std::optional<int> port;
  std::string health_path;
  std::optional<ModelVolume> volume;

  static void describe(auto& field) {
    field("service", &Replica::service);
    field("revision", &Replica::revision);
    field("port", &Replica::port);
    field("healthPath", &Replica::health_path);
    field("volume", &Replica::volume);
  }
};

/// What all jobs of one request share. A change replaces it for all of them.
struct Submission {
  SubmissionId id;
  std::string user;
  Time submitted_at;
  /// Rises with each change.
  std::int64_t version = 1;
  /// With its defaults filled in, and without the inherited environment.
  JobSpec spec;
  std::string description;
  std::map<std::string, std::string> labels;
  std::map<std::string, std::string> annotations;
  /// For each field of `spec` that Weir filled in, or someone changed, where its value came from.
  std::map<std::string, std::string> origins;
  /// The inherited environment, encrypted. The store keeps it apart, and erases it when the last job ends.
  /// Null if there is none.
  std::shared_ptr<const std::string> sealed_environment;
  Rare<Replica> replica;

  /// Still sealed. Empty if there is none.
  std::string environment() const { return sealed_environment ? *sealed_environment : ""; }
  static void describe(auto& field) {
    field("id", &Submission::id);
    field("user", &Submission::user);
    field("submittedAt", &Submission::submitted_at);
    field("version", &Submission::version);
    field("spec", &Submission::spec);
    field("description", &Submission::description);
    field("labels", &Submission::labels);
    field("annotations", &Submission::annotations);
    field("origins", &Submission::origins);
    field("replica", &Submission::replica);
  }
};

/// An attempt's part on one node. To the node's agent it is an attempt of its own.
struct Rank {
  AttemptId id;
  /// In an engine, set only on the nodes that Weir rents.
  NodeId node;
  std::string node_name;
  /// The indexes of its devices.
  std::vector<int> gpus;
  Claim claim;
  std::optional<Time> started_at;
  /// When its supervisor is due to kill it, for its time limit or because it was told to stop.
  std::optional<Time> must_end_by;
  std::optional<Time> ended_at;
  std::optional<int> exit_code;
  /// What the ledger has for it, and up to when.
  Cost cost;
  Time charged_until;
  /// What it has a claim to, and is not held to.
  std::vector<Limit> unenforced;

  static void describe(auto& field) {
    field("id", &Rank::id);
    field("node", &Rank::node);
    field("nodeName", &Rank::node_name);
    field("gpus", &Rank::gpus);
    field("claim", &Rank::claim);
    field("startedAt", &Rank::started_at);
    field("mustEndBy", &Rank::must_end_by);
    field("endedAt", &Rank::ended_at);
    field("exitCode", &Rank::exit_code);
    field("cost", &Rank::cost);
    field("chargedUntil", &Rank::charged_until);
    field("unenforced", &Rank::unenforced);
  }
};

/// What entitles one job to another's place.
enum class Ground : std::uint8_t { Reservation, Guarantee, Priority, TimeSlice };
constexpr auto names(Ground /*tag*/) {
  return words("reservation", "guarantee", "priority", "timeSlice");
}

struct Preemption {
  JobId by;
  Ground ground = Ground::Priority;

  bool operator==(const Preemption&) const = default;
  static void describe(auto& field) {
    field("by", &Preemption::by, "The job that it made room for.");
    field("ground", &Preemption::ground, "What entitled that job.");
  }
};

/// "preempted for job 7, which has a higher priority".
std::string summary(const Preemption& preemption);

/// Weir ends an attempt because of its nodes, of money or of its own state, and not for another job.
struct Recall {
  /// When it is warned.
  Time at;
  Cause cause = Cause::Interrupted;
  std::string message;

  static void describe(auto& field) {
    field("at", &Recall::at);
    field("cause", &Recall::cause);
    field("message", &Recall::message);
  }
};

/// What makes an attempt an engine's. Until it is placed, its job counts as queued, and it leaves no trace if
/// it is withdrawn or refused.
struct Handover {
  /// What the engine calls it, once it has said.
  std::string engine_id;
  bool is_placed = false;
  /// Weir wants it back in its own queue, if it has not started.
  bool is_withdrawn = false;
  /// As an `engine::Order` has them.
  std::vector<std::string> gpu_models;
  bool may_own = true;
  std::string group;
  /// Of its workspace's budget, until it is placed.
  Money reserved;
  /// For each GPU on the engine's own nodes.
  std::optional<Cost> price_per_hour;
  Basis own_basis = Basis::Internal;

  static void describe(auto& field) {
    field("engineId", &Handover::engine_id);
    field("isPlaced", &Handover::is_placed);
    field("isWithdrawn", &Handover::is_withdrawn);
    field("gpuModels", &Handover::gpu_models);
    field("mayOwn", &Handover::may_own);
    field("group", &Handover::group);
    field("reserved", &Handover::reserved);
    field("pricePerHour", &Handover::price_per_hour);
    field("ownBasis", &Handover::own_basis);
  }
};

struct Attempt {
  /// Never empty. It ends when the last of them has.
  std::vector<Rank> ranks;
  std::string account;
  /// Where the other ranks reach the first.
  std::string master_address;
  Bytes log_limit;
  Duration grace{};
  Time assigned_at;
  /// The jobs whose reservations it passed, and which may therefore preempt it.
  std::vector<JobId> passed;
  std::optional<Preemption> preemption;
  std::optional<Recall> recall;
  Basis basis = Basis::Internal;
  std::optional<Time> ended_at;
  /// These three are from the first rank that did not complete, and so can be set before the attempt ends.
  std::optional<Cause> cause;
  std::optional<int> exit_code;
  std::string message;
  /// What its owner has been told is coming, for as long as that holds.
  std::string warning;
  /// For a replica: when it first passed its health check.
  std::optional<Time> ready_at;
  std::optional<Handover> handover;

  /// When the first of its commands started.
  std::optional<Time> started_at() const;
  GpuAmount gpus() const;
  Cost cost() const;
  std::vector<std::string> node_names() const;
  static void describe(auto& field) {
    field("ranks", &Attempt::ranks);
    field("account", &Attempt::account);
    field("masterAddress", &Attempt::master_address);
    field("logLimit", &Attempt::log_limit);
    field("grace", &Attempt::grace);
    field("assignedAt", &Attempt::assigned_at);
    field("passed", &Attempt::passed);
    field("preemption", &Attempt::preemption);
    field("recall", &Attempt::recall);
    field("basis", &Attempt::basis);
    field("endedAt", &Attempt::ended_at);
    field("cause", &Attempt::cause);
    field("exitCode", &Attempt::exit_code);
    field("message", &Attempt::message);
    field("warning", &Attempt::warning);
    field("readyAt", &Attempt::ready_at);
    field("handover", &Attempt::handover);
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
  /// Set while it is held: by whom, and why.
  std::optional<std::string> hold;
  std::optional<Conclusion> conclusion;

  const JobSpec& spec() const { return submission->spec; }
  /// One of the last attempt's ranks, whose ids are consecutive.
  Rank& rank(AttemptId rank_id) {
    return attempts.back().ranks.at(rank_id.value - attempts.back().ranks.front().id.value);
  }
  const Rank& rank(AttemptId rank_id) const {
    return attempts.back().ranks.at(rank_id.value - attempts.back().ranks.front().id.value);
  }
  /// What rented nodes have charged it.
  Money cash_spent() const;
  bool has_current_attempt() const { return state != JobState::Queued && !is_finished(state); }
  bool is_handed_over() const { return has_current_attempt() && attempts.back().handover; }
  bool waits_in_engine() const {
    return state == JobState::Starting && is_handed_over() && !attempts.back().handover->is_placed;
  }
  /// As users see it.
  bool is_waiting() const { return state == JobState::Queued || waits_in_engine(); }
  static void describe(auto& field) {
    field("id", &Job::id);
    field("state", &Job::state);
    field("attempts", &Job::attempts);
    field("cancelledBy", &Job::cancelled_by);
    field("hold", &Job::hold);
    field("conclusion", &Job::conclusion);
  }
};

}  // namespace weir
