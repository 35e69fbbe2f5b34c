#pragma once

// What Weir reads of the API's objects, and the marks that it leaves on them.

#include "engines/kubernetes/json.hpp"
#include "model/engine.hpp"

namespace weir::engines::kubernetes {

/// Labels: the pool's `name_prefix`, and the name of the Job or Deployment that a thing belongs to.
inline constexpr const char* kPoolLabel = "weir/pool";
inline constexpr const char* kOwnerLabel = "weir/owner";
inline constexpr const char* kKueueLabel = "kueue.x-k8s.io/queue-name";
/// Keeps a Job's pod, and so its exit code, until its end is stored.
inline constexpr const char* kFinalizer = "weir/outcome";
/// Keeps a Job's pod from the scheduler until Weir has seen that it is the first for its rank.
inline constexpr const char* kGate = "weir/once";
inline constexpr const char* kContainer = "main";
inline constexpr const char* kRankAnnotation = "batch.kubernetes.io/job-completion-index";

/// Annotations, in which a restarted server finds what the last one knew.
namespace note {
inline constexpr const char* kReleased = "weir/released";
inline constexpr const char* kWithdrawn = "weir/withdrawn";
inline constexpr const char* kStartFailure = "weir/start-failure";
/// In seconds, until the pod's deadline has been counted from the start of its command.
inline constexpr const char* kTimeLimit = "weir/time-limit";
inline constexpr const char* kLogMark = "weir/log-mark";
inline constexpr const char* kSlot = "weir/slot";
inline constexpr const char* kService = "weir/service";
inline constexpr const char* kRetain = "weir/retain";
inline constexpr const char* kDeletionCost = "controller.kubernetes.io/pod-deletion-cost";
}  // namespace note

/// Why something is as it is: one word, and a sentence.
struct Reason {
  std::string word;
  std::string message;

  /// Both, or whichever there is.
  std::string text() const;
  bool operator==(const Reason&) const = default;
};

struct Exit {
  int code = 0;
  Reason reason;
  std::optional<Time> at;

  bool operator==(const Exit&) const = default;
};

struct Pod {
  std::string name;
  std::string uid;
  std::string version;
  std::string owner;
  std::string job_uid;
  int rank = 0;
  Labels annotations;
  std::string node;
  bool is_gated = false;
  bool has_finalizer = false;
  bool has_sidecars = false;
  std::optional<std::int64_t> deadline_seconds;

  /// When its grace is over.
  std::optional<Time> deleted_at;
  std::int64_t grace_seconds = 0;
  /// It was seen to be deleted before its command had ended, which its last state does not tell.
  bool was_stopped = false;

  /// Its phase is Succeeded or Failed.
  bool is_finished = false;
  bool is_ready = false;
  Reason status;
  std::optional<Time> admitted_at;
  /// The scheduler's, while it finds no node.
  std::optional<Reason> unscheduled;
  std::optional<Reason> disruption;
  std::optional<Time> disrupted_at;

  // Of the container that runs the command.
  bool is_running = false;
  Reason waiting;
  std::optional<Time> started_at;
  std::optional<Exit> exit;
  std::optional<Exit> last_exit;
  std::int64_t restarts = 0;

  /// Empty if it has none.
  std::string annotation(const std::string& key) const;
  bool has_run() const { return started_at || last_exit; }
  bool is_live() const { return !deleted_at && !is_finished; }
  /// Whether none of its containers runs, or ever will. For a node that is dead, a deletion by force says so.
  bool is_over(Time now) const;
  void recall(const Pod& earlier) { was_stopped |= earlier.was_stopped; }
  bool operator==(const Pod&) const = default;
};

struct BatchJob {
  std::string name;
  std::string uid;
  bool is_deleted = false;
  bool is_released = false;
  bool is_withdrawn = false;
  bool is_suspended = false;
  bool is_complete = false;
  std::optional<Reason> failure;

  bool operator==(const BatchJob&) const = default;
};

struct Deployment {
  std::string name;
  std::string uid;
  std::int64_t replicas = 0;
  /// Why its pods cannot be created.
  std::string failure;

  bool operator==(const Deployment&) const = default;
};

/// What a pod takes of its node.
struct Load {
  std::string node;
  Claim claim;

  bool operator==(const Load&) const = default;
};

Pod read_pod(Part pod);
BatchJob read_job(Part job);
Deployment read_deployment(Part deployment);
Load read_load(Part pod, const std::string& gpu_resource);

/// The patch that sets one annotation.
Json annotating(std::string_view key, Json value);

/// Rounded up, and at least 1: to Kubernetes, a grace of 0 means to forget a pod that may still run.
std::int64_t whole_seconds(Duration duration);

}  // namespace weir::engines::kubernetes
