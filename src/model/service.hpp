#pragma once

#include "model/job_status.hpp"

namespace weir {

enum class PresetEngine : std::uint8_t { Vllm, Tgi, Sglang, LlamaCpp, Ollama, Tei, Custom };
constexpr auto names(PresetEngine /*tag*/) {
  return words("vllm", "tgi", "sglang", "llamaCpp", "ollama", "tei", "custom");
}

/// A model, and the program that serves it.
struct Preset {
  PresetEngine engine = PresetEngine::Vllm;
  std::string model;
  std::string revision;
  std::string file;
  std::string served_name;
  std::optional<int> context_length;
  std::string dtype;
  std::string quantization;
  std::optional<int> max_concurrent_requests;
  bool trust_remote_code = false;
  std::vector<std::string> arguments;

  bool operator==(const Preset&) const = default;
  static void describe(auto& field) {
    field("engine", &Preset::engine, "What serves the model. With custom, the service's own command does.",
          Use::Required);
    field("model", &Preset::model, "Its name on Hugging Face or in Ollama's library, or its absolute path.",
          Use::Required);
    field("revision", &Preset::revision, "A branch, tag or commit of it.");
    field("file", &Preset::file, "For llamaCpp: which GGUF file of the repository.");
    field("servedName", &Preset::served_name, "What clients call it.");
    field("contextLength", &Preset::context_length, "In tokens.");
    field("dtype", &Preset::dtype, "Such as bfloat16.");
    field("quantization", &Preset::quantization, "Such as awq.");
    field("maxConcurrentRequests", &Preset::max_concurrent_requests, "For each replica.");
    field("trustRemoteCode", &Preset::trust_remote_code, "Lets the model's repository run its own code.");
    field("arguments", &Preset::arguments, "More for the engine's command line.");
  }
};

/// What each replica is. A change to any of it replaces them all.
struct ReplicaSpec {
  std::string pool;
  std::string node_group;
  GpuRequest gpus;
  std::optional<Cpus> cpus;
  std::optional<Bytes> memory;
  Labels node_selector;
  std::optional<int> priority;
  bool preemptible = false;
  std::optional<Preset> preset;
  std::vector<std::string> command;
  std::string image;
  std::vector<Mount> mounts;
  std::optional<Bytes> shm_size;
  std::string directory;
  Environment env;
  SecretNames secrets;
  std::optional<int> port;
  std::optional<Duration> grace;
  std::optional<ModelVolume> volume;

  bool operator==(const ReplicaSpec&) const = default;
  static void describe(auto& field) {
    field("pool", &ReplicaSpec::pool, "Default: the one with the cheapest node that fits.");
    field("nodeGroup", &ReplicaSpec::node_group, "The only group to use. Default: the cheapest that fits.");
    field("gpus", &ReplicaSpec::gpus, "For each replica.");
    field("cpus", &ReplicaSpec::cpus, "Default: the node's CPUs in proportion to the GPUs.");
    field("memory", &ReplicaSpec::memory, "Default: the node's memory in proportion to the GPUs.");
    field("nodeSelector", &ReplicaSpec::node_selector, "Labels that its nodes must have.");
    field("priority", &ReplicaSpec::priority, "From 1 to 300. Default: the pool's defaultPriority.");
    field("preemptible", &ReplicaSpec::preemptible, "Whether a replica may be stopped to make room.");
    field("preset", &ReplicaSpec::preset, "Gives the command and the health check's path.");
    field("command", &ReplicaSpec::command, "The program and its arguments. $(PORT) stands for the port.");
    field("image", &ReplicaSpec::image,
          "The container image to run in. Without one, a preset's engine must be installed on the node.");
    field("mounts", &ReplicaSpec::mounts, "What its container sees of the node.");
    field("shmSize", &ReplicaSpec::shm_size, "Of its container's /dev/shm.");
    field("directory", &ReplicaSpec::directory, "An absolute path to run in. Default: the account's home.");
    field("env", &ReplicaSpec::env, "Variables to set. Only its owner and admins see them.");
    field("secrets", &ReplicaSpec::secrets, "For each of these variables, the secret that gives its value.");
    field("port", &ReplicaSpec::port,
          "Where a replica listens. Default: one of its own, in the variable PORT, so that replicas can "
          "share a node.");
    field("grace", &ReplicaSpec::grace, "From a replica's SIGTERM to its kill. The pool caps it.");
    field("volume", &ReplicaSpec::volume,
          "On Kubernetes, where the weights are kept. Default: with each pod.");
  }
};

struct ServiceSpec : ReplicaSpec {
  static constexpr std::string_view kKind = "Service";

  int replicas = 1;
  std::string workspace;
  std::string user;
  HealthCheck health_check;

  const ReplicaSpec& each() const { return *this; }
  bool operator==(const ServiceSpec&) const = default;
  static void describe(auto& field) {
    field("replicas", &ServiceSpec::replicas, "How many to keep running. 0 stops it.");
    field("workspace", &ServiceSpec::workspace,
          "Who pays, and whose members may call it. Default: as for a job. It cannot be changed.");
    field("user", &ServiceSpec::user,
          "Its owner, whose account and secrets it uses. Default: who creates it. Only an admin names "
          "another.");
    ReplicaSpec::describe(field);
    field("healthCheck", &ServiceSpec::health_check, "Only a replica that passes it gets requests.");
  }
};

/// Checks `spec` by itself.
Result<> complete(ServiceSpec& spec);

/// In a replica's command and variables, this stands for its port.
inline constexpr std::string_view kPortMark = "$(PORT)";

/// What a replica runs as, before its pool's defaults. `spec` has been checked.
JobSpec job_of(const ServiceSpec& spec);
/// The path that its health check asks for, or empty.
std::string health_path(const ServiceSpec& spec);

/// A service as Weir stores it.
struct Service {
  Metadata metadata;
  ServiceSpec spec;
  /// Rises with each change to what its replicas are.
  std::int64_t revision = 0;
  /// The replicas of this revision that have failed since one last stayed healthy.
  int failures = 0;
  std::string last_failure;
  std::optional<Time> failed_at;
  /// Of the replicas that have finished.
  Cost cost;

  static void describe(auto& field) {
    field("metadata", &Service::metadata);
    field("spec", &Service::spec);
    field("revision", &Service::revision);
    field("failures", &Service::failures);
    field("lastFailure", &Service::last_failure);
    field("failedAt", &Service::failed_at);
    field("cost", &Service::cost);
  }
};

enum class ServiceState : std::uint8_t { Pending, Starting, Ready, Updating, Degraded, Failing, Stopped };
constexpr auto names(ServiceState /*tag*/) {
  return words("pending", "starting", "ready", "updating", "degraded", "failing", "stopped");
}

struct ReplicaStatus {
  static constexpr bool kPrintsEmptyFields = true;

  JobId job;
  JobState state = JobState::Queued;
  bool ready = false;
  bool up_to_date = false;
  std::optional<std::string> node;
  std::optional<int> port;
  std::string message;

  static void describe(auto& field) {
    field("job", &ReplicaStatus::job, "For `weir logs`, `weir why` and `weir exec`.");
    field("state", &ReplicaStatus::state, "That job's.");
    field("ready", &ReplicaStatus::ready, "Whether it gets requests.");
    field("upToDate", &ReplicaStatus::up_to_date, "Whether it is as the service now says.");
    field("node", &ReplicaStatus::node, "Where it runs.");
    field("port", &ReplicaStatus::port, "Where it listens there.");
    field("message", &ReplicaStatus::message, "Why it is not ready.");
  }
};

struct ServiceStatus {
  static constexpr bool kPrintsEmptyFields = true;

  ServiceState state = ServiceState::Pending;
  std::string message;
  std::string endpoint;
  int ready_replicas = 0;
  std::vector<ReplicaStatus> replicas;
  std::vector<std::string> command;
  Cost cost_per_hour;
  Cost cost;
  std::vector<std::string> not_acted_on;

  static void describe(auto& field) {
    field("state", &ServiceStatus::state,
          "pending: it waits for nodes. degraded: only some replicas are ready. failing: none is, and the "
          "last one failed.");
    field("message", &ServiceStatus::message, "What keeps it from being ready.");
    field("endpoint", &ServiceStatus::endpoint,
          "Passes requests to a ready replica, for the key of any member of its workspace.");
    field("readyReplicas", &ServiceStatus::ready_replicas, "How many get requests.");
    field("replicas", &ServiceStatus::replicas, "Those that have not finished.");
    field("command", &ServiceStatus::command, "What a new replica runs.");
    field("costPerHour", &ServiceStatus::cost_per_hour, "Its replicas' shares of their nodes' prices.");
    field("cost", &ServiceStatus::cost, "Of all its replicas so far.");
    field("notActedOn", &ServiceStatus::not_acted_on, kNotActedOnDoc);
  }
};

using ServiceResource = Resource<ServiceSpec, ServiceStatus>;

}  // namespace weir
