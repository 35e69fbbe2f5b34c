#include "engines/kubernetes/objects.hpp"

#include <algorithm>

namespace weir::engines::kubernetes {
namespace {

/// A kubelet that is alive has killed a pod this long after it was deleted by force.
constexpr Duration kTimeToKill = 10s;

Reason reason_of(Part part) {
  return {.word = part["reason"].text(), .message = part["message"].text()};
}

Part condition(Part object, std::string_view type) {
  return object["status"]["conditions"].item_with("type", type);
}

std::optional<Exit> exit_of(Part terminated) {
  // The kubelet makes this one up for a container that it never had, or has lost.
  if (!terminated || terminated["reason"].text() == "ContainerStatusUnknown") return std::nullopt;
  return Exit{.code = static_cast<int>(terminated["exitCode"].integer().value_or(0)),
              .reason = reason_of(terminated),
              .at = terminated["finishedAt"].time()};
}

void read_container(Part container, Pod& pod) {
  const Part state = container["state"];
  pod.is_running = static_cast<bool>(state["running"]);
  pod.waiting = reason_of(state["waiting"]);
  pod.exit = exit_of(state["terminated"]);
  pod.last_exit = exit_of(container["lastState"]["terminated"]);
  pod.restarts = container["restartCount"].integer().value_or(0);
  pod.started_at = state[pod.is_running ? "running" : "terminated"]["startedAt"].time();
  // That of a container that could not be started.
  if (pod.started_at <= Time()) pod.started_at.reset();
}

Claim claim_of(Part amounts, const std::string& gpu_resource) {
  return {.gpus = GpuAmount(amounts[gpu_resource].quantity(kWholeGpu.units())),
          .cpus = Cpus(amounts["cpu"].quantity(whole_cpus(1).units())),
          .memory = Bytes(amounts["memory"].quantity())};
}

Claim larger(const Claim& one, const Claim& other) {
  return {.gpus = std::max(one.gpus, other.gpus),
          .cpus = std::max(one.cpus, other.cpus),
          .memory = std::max(one.memory, other.memory)};
}

}  // namespace

std::string Reason::text() const {
  return word.empty() || message.empty() ? word + message : fmt::format("{}: {}", word, message);
}

std::string Pod::annotation(const std::string& key) const {
  const auto found = annotations.find(key);
  return found == annotations.end() ? "" : found->second;
}

bool Pod::is_over(Time now) const {
  return is_finished ||
         (deleted_at && (node.empty() || (grace_seconds == 0 && now > *deleted_at + kTimeToKill)));
}

Pod read_pod(Part pod) {
  const Part metadata = pod["metadata"];
  const Part spec = pod["spec"];
  const Part status = pod["status"];
  const std::string phase = status["phase"].text();
  Pod read{.name = metadata["name"].text(),
           .uid = metadata["uid"].text(),
           .version = metadata["resourceVersion"].text(),
           .owner = metadata["labels"][kOwnerLabel].text(),
           .job_uid = metadata["labels"]["batch.kubernetes.io/controller-uid"].text(),
           .rank = static_cast<int>(metadata["annotations"][kRankAnnotation].integer().value_or(0)),
           .annotations = metadata["annotations"].labels(),
           .node = spec["nodeName"].text(),
           .is_gated = static_cast<bool>(spec["schedulingGates"].item_with("name", kGate)),
           .has_finalizer = std::ranges::count(metadata["finalizers"].items(), kFinalizer, &Part::text) > 0,
           .has_sidecars = spec["containers"].items().size() > 1,
           .deadline_seconds = spec["activeDeadlineSeconds"].integer(),
           .deleted_at = metadata["deletionTimestamp"].time(),
           .grace_seconds = metadata["deletionGracePeriodSeconds"].integer().value_or(0),
           .is_finished = phase == "Succeeded" || phase == "Failed",
           .is_ready = condition(pod, "Ready")["status"].is_true(),
           .status = reason_of(status),
           .admitted_at = status["startTime"].time()};
  if (const Part scheduled = condition(pod, "PodScheduled");
      scheduled && read.node.empty() && scheduled["reason"].text() != "SchedulingGated")
    read.unscheduled = reason_of(scheduled);
  if (const Part disruption = condition(pod, "DisruptionTarget"); disruption["status"].is_true()) {
    read.disruption = reason_of(disruption);
    read.disrupted_at = disruption["lastTransitionTime"].time();
  }
  read_container(status["containerStatuses"].item_with("name", kContainer), read);
  read.was_stopped = read.deleted_at && !read.is_finished && !read.exit;
  return read;
}

BatchJob read_job(Part job) {
  const Part metadata = job["metadata"];
  BatchJob read{.name = metadata["name"].text(),
                .uid = metadata["uid"].text(),
                .is_deleted = static_cast<bool>(metadata["deletionTimestamp"]),
                .is_released = metadata["annotations"][note::kReleased].is_true(),
                .is_withdrawn = metadata["annotations"][note::kWithdrawn].is_true(),
                .is_suspended = job["spec"]["suspend"].is_true(),
                .is_complete = condition(job, "Complete")["status"].is_true()};
  for (const std::string_view type : {"FailureTarget", "Failed"}) {
    if (const Part failed = condition(job, type); failed["status"].is_true())
      read.failure = reason_of(failed);
  }
  return read;
}

Deployment read_deployment(Part deployment) {
  return {.name = deployment["metadata"]["name"].text(),
          .uid = deployment["metadata"]["uid"].text(),
          .replicas = deployment["spec"]["replicas"].integer().value_or(0),
          .failure = condition(deployment, "ReplicaFailure")["message"].text()};
}

Load read_load(Part pod, const std::string& gpu_resource) {
  const Part spec = pod["spec"];
  // As the scheduler counts: init containers run one by one, beside the sidecars that came before them.
  Claim lasting;
  Claim peak;
  for (const Part container : spec["initContainers"].items()) {
    const Claim claim = claim_of(container["resources"]["requests"], gpu_resource);
    peak = larger(peak, lasting + claim);
    if (container["restartPolicy"].text() == "Always") lasting += claim;
  }
  for (const Part container : spec["containers"].items())
    lasting += claim_of(container["resources"]["requests"], gpu_resource);
  return {.node = spec["nodeName"].text(),
          .claim = larger(peak, lasting) + claim_of(spec["overhead"], gpu_resource)};
}

Json annotating(std::string_view key, Json value) {
  return object({{"metadata", object({{"annotations", object({{key, std::move(value)}})}})}});
}

std::int64_t whole_seconds(Duration duration) {
  return std::clamp<std::int64_t>(std::chrono::ceil<std::chrono::seconds>(duration).count(), 1, INT32_MAX);
}

}  // namespace weir::engines::kubernetes
