#include "engines/kubernetes/standing.hpp"

#include <algorithm>

#include "model/text.hpp"

namespace weir::engines::kubernetes {
namespace {

/// For a registry that may only be busy. The pod holds its GPUs meanwhile.
constexpr Duration kPatienceWithStart = 5min;
constexpr int kKilled = 128 + 9;
constexpr int kTerminated = 128 + 15;

struct End {
  Cause cause;
  std::string message;
  std::optional<int> exit_code;
};

bool mentions(std::string_view text, std::initializer_list<std::string_view> phrases) {
  const std::string lowered = lower(text);
  return std::ranges::any_of(phrases, [&](std::string_view phrase) { return lowered.contains(phrase); });
}

/// A pod that had ended before is not harmed by an eviction.
bool was_disrupted(const Pod& pod) {
  if (!pod.disruption) return false;
  if (!pod.exit || pod.was_stopped) return true;
  return pod.disrupted_at <= pod.exit->at && (pod.deleted_at || !pod.status.word.empty());
}

/// `is_stopping` says that a deletion would have been Weir's.
End end_of(const Pod& pod, bool is_stopping) {
  if (std::string failure = pod.annotation(note::kStartFailure); !failure.empty())
    return {.cause = Cause::StartFailed, .message = std::move(failure)};
  const std::optional<int> code = pod.exit ? std::optional(pod.exit->code) : std::nullopt;
  const Reason reason = pod.exit ? pod.exit->reason : Reason{};
  if (pod.status.word == "DeadlineExceeded") return {.cause = Cause::TimeLimit, .exit_code = code};
  if (was_disrupted(pod)) {
    const bool is_lost = !pod.exit && pod.disruption->word == "DeletionByPodGC";
    return {is_lost ? Cause::NodeLost : Cause::Interrupted, pod.disruption->text(), code};
  }
  // One that is over a limit of its own, such as that of /dev/shm, would be so again.
  if (pod.status.word == "Evicted" && mentions(pod.status.message, {"exceeds the", "exceeded its"}))
    return {Cause::NonZeroExit, pod.status.text(), code.value_or(kKilled)};
  // The kubelet has evicted it, or found no room for it after all.
  if (!pod.status.word.empty() && (code != 0 || pod.status.word == "Evicted"))
    return {Cause::Interrupted, pod.status.text(), code};
  if (reason.word == "OOMKilled" && code != 0) return {.cause = Cause::OutOfMemory, .exit_code = code};
  if (reason.word == "StartError" || reason.word == "ContainerCannotRun")
    return {Cause::StartFailed, "its command could not be started: " + reason.message,
            mentions(reason.message, {"not found", "no such file"}) ? 127 : 126};
  const bool seems_stopped = is_stopping || !code || code == kKilled || code == kTerminated;
  if (pod.was_stopped || (pod.deleted_at && seems_stopped))
    return {Cause::Cancelled,
            is_stopping ? "" : fmt::format("its pod {} was deleted in Kubernetes", pod.name), code};
  if (!code)
    return {.cause = Cause::NodeLost, .message = fmt::format("its pod {} left no exit code", pod.name)};
  return {.cause = code == 0 ? Cause::Completed : Cause::NonZeroExit, .exit_code = code};
}

/// For when no pod that had a node is to blame.
End end_without_pods(const std::optional<BatchJob>& job, std::span<const Pod> pods, bool is_stopping) {
  if (job && job->is_complete) return {.cause = Cause::Completed, .exit_code = 0};
  if (is_stopping) return {.cause = Cause::Cancelled};
  if (std::ranges::any_of(pods, [](const Pod& pod) { return pod.node.empty(); }))
    return {.cause = Cause::Cancelled, .message = "it was deleted in Kubernetes before it had its nodes"};
  if (job && job->failure)
    return {.cause = Cause::NodeLost, .message = "its pods are gone: " + job->failure->text()};
  return {.cause = Cause::NodeLost};
}

}  // namespace

std::vector<const Pod*> pods_by_rank(std::span<const Pod> pods, int ranks) {
  std::vector<const Pod*> chosen(ranks);
  const auto merit = [](const Pod& pod) { return std::pair(!pod.node.empty(), !pod.is_gated); };
  for (const Pod& pod : pods) {
    if (pod.rank < 0 || pod.rank >= ranks || (pod.node.empty() && !pod.is_live())) continue;
    if (const Pod*& best = chosen[pod.rank]; best == nullptr || merit(pod) > merit(*best)) best = &pod;
  }
  return chosen;
}

bool is_spoilt(const Pod& pod) {
  if (pod.node.empty()) return false;
  if (pod.was_stopped || !pod.annotation(note::kStartFailure).empty()) return true;
  return (pod.is_finished || pod.exit) && end_of(pod, false).cause != Cause::Completed;
}

std::optional<std::string> start_failure(const Pod& pod, Time now) {
  constexpr auto kFinal = words("InvalidImageName", "ErrImageNeverPull");
  constexpr auto kRetried = words("ErrImagePull", "ImagePullBackOff", "ImageInspectError",
                                  "CreateContainerConfigError", "CreateContainerError", "RunContainerError");
  const Reason& waiting = pod.waiting;
  const bool is_hopeless =
      mentions(waiting.message, {"not found", "manifest unknown", "denied", "unauthorized"}) ||
      now > pod.admitted_at.value_or(now) + kPatienceWithStart;
  if (std::ranges::count(kFinal, waiting.word) > 0 ||
      (is_hopeless && std::ranges::count(kRetried, waiting.word) > 0))
    return waiting.text();
  return std::nullopt;
}

engine::Report progress_of(std::span<const Pod* const> ranks) {
  engine::Report report{.stage = engine::Stage::Waiting};
  bool have_all_started = true;
  for (const Pod* pod : ranks) {
    report.nodes.push_back(pod == nullptr ? "" : pod->node);
    have_all_started &= pod != nullptr && pod->started_at;
    if (pod == nullptr) continue;
    if (!pod->node.empty()) report.stage = engine::Stage::Placed;
    report.started_at = std::max(report.started_at, pod->started_at);
    if (pod->unscheduled) {
      report.lacks_room |= pod->unscheduled->word == "Unschedulable";
      report.message = pod->unscheduled->message;
    } else if (report.message.empty()) {
      report.message = pod->waiting.text();
    }
  }
  if (have_all_started) report.stage = engine::Stage::Running;
  if (!have_all_started) report.started_at.reset();
  return report;
}

void explain_end(const engine::Entry& entry, const std::optional<BatchJob>& job, std::span<const Pod> pods,
                 engine::Report& report) {
  const bool is_stopping = entry.wish > engine::Wish::Withdraw;
  const std::vector<const Pod*> ranks = pods_by_rank(pods, entry.ranks);
  // The others are stopped because of the first, so a rank that was not stopped goes before any that was.
  using Blame = std::tuple<bool, Time, int>;
  std::map<Blame, End> failures;
  for (const Pod* pod : ranks) {
    if (!has_node(pod)) continue;
    const std::optional<Time> at = pod->exit ? pod->exit->at : std::nullopt;
    report.ended_at = std::max(report.ended_at, at);
    report.started_at = std::max(report.started_at, pod->started_at);
    if (End end = end_of(*pod, is_stopping); end.cause != Cause::Completed)
      failures.emplace(Blame(end.cause == Cause::Cancelled, at.value_or(Time()), pod->rank), std::move(end));
  }
  End end{.cause = Cause::Completed, .exit_code = 0};
  if (!failures.empty()) {
    report.failed_rank = std::get<int>(failures.begin()->first);
    end = failures.begin()->second;
  } else if (!std::ranges::all_of(ranks, has_node)) {
    end = end_without_pods(job, pods, is_stopping);
  }
  // That is how Kueue preempts. If it has admitted the Job again, a new pod waits at the gate.
  const bool was_suspended = job && (job->is_suspended || std::ranges::any_of(pods, [](const Pod& pod) {
                                       return pod.is_gated && pod.is_live();
                                     }));
  if (end.cause == Cause::Cancelled && !is_stopping && was_suspended)
    end = {Cause::Interrupted, "its Job was suspended in Kubernetes", end.exit_code};
  // One rank got a node just after another's pod had been withdrawn.
  if (end.cause == Cause::Cancelled && !is_stopping && job && job->is_withdrawn &&
      !std::ranges::all_of(ranks, has_node))
    end = {.cause = Cause::Interrupted, .message = "it gave way before all of its ranks had nodes"};
  if (end.cause == Cause::StartFailed) report.started_at.reset();
  report.stage = engine::Stage::Ended;
  report.lacks_room = false;
  report.cause = end.cause;
  report.exit_code = end.exit_code;
  report.message = std::move(end.message);
}

std::string why_not_ready(const Pod& pod) {
  if (pod.deleted_at) return fmt::format("its pod {} is being deleted", pod.name);
  if (pod.unscheduled) return pod.unscheduled->message;
  const std::optional<Exit>& exit = pod.exit ? pod.exit : pod.last_exit;
  std::string text = pod.is_running ? "not healthy yet" : pod.waiting.text();
  if (!exit) return text;
  return fmt::format("{}{}its command last exited with code {} ({})", text, text.empty() ? "" : "; ",
                     exit->code, exit->reason.text());
}

}  // namespace weir::engines::kubernetes
