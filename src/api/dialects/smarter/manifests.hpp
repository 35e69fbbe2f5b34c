#pragma once

// Smarter's two kinds, as they are written and read back. An LLMHostCompute is a node group with a pool of
// the same name, and an LLMHost is a service.

#include "manifest/value.hpp"
#include "model/hardware.hpp"
#include "model/serving.hpp"

namespace weir::api::smarter {

inline constexpr std::string_view kApiVersion = "smarter.sh/v1";

template <class T>
using Items = std::optional<std::vector<T>>;
/// Kept as it was written.
using Anything = std::optional<manifest::Value>;

/// What Weir's own metadata has no place for.
struct Extras {
  std::optional<std::string> version;
  Items<std::string> tags;
  Items<std::map<std::string, manifest::Value>> annotations;

  static void describe(auto& field) {
    field("version", &Extras::version, "Of the manifest.");
    field("tags", &Extras::tags, "Free words.");
    field("annotations", &Extras::annotations,
          "A list of maps. weir/workspace names the workspace of a new LLMHost.");
  }
};

struct Header : Extras {
  std::string name;
  std::optional<std::string> description;

  static void describe(auto& field) {
    field("name", &Header::name, "Up to 50 characters. It is turned into snake_case.", Use::Required);
    field("description", &Header::description, "Free text.");
    Extras::describe(field);
  }
};

struct Ownership {
  std::string account_number;
  std::string username;
  std::string record_locator;
  Time created;
  Time modified;
  std::vector<std::string> dependencies;
  std::string message;
  std::vector<std::string> not_acted_on;

  static void describe(auto& field) {
    field("accountNumber", &Ownership::account_number, "Stands for this installation.");
    field("username", &Ownership::username, "Its owner.");
    field("recordLocator", &Ownership::record_locator, "The uid of its node group or service.");
    field("created", &Ownership::created, "When it was first applied.");
    field("modified", &Ownership::modified, "When it last changed.");
    field("dependencies", &Ownership::dependencies, "What keeps it from being deleted.", Use::Required);
    field("message", &Ownership::message, "How it stands.", Use::Required);
    field("notActedOn", &Ownership::not_acted_on, "Settings that Weir keeps, and cannot act on.");
  }
};

template <class SpecType, class StatusType>
struct Manifest {
  using Spec = SpecType;

  std::string api_version{kApiVersion};
  std::string kind{Spec::kKind};
  Header metadata;
  Spec spec;
  std::optional<StatusType> status;

  static void describe(auto& field) {
    field("apiVersion", &Manifest::api_version, "Always smarter.sh/v1.", Use::Required);
    field("kind", &Manifest::kind, Spec::kKind, Use::Required);
    field("metadata", &Manifest::metadata, "What it is called.", Use::Required);
    field("spec", &Manifest::spec, "What is wanted.", Use::Required);
    field("status", &Manifest::status, "What Weir has observed.", Use::ReadOnly);
  }
};

inline constexpr std::string_view kUsualGpuResource = "nvidia.com/gpu";

struct NodeGpus {
  std::string type;
  int count = 0;
  int memory_gb = 0;
  std::string resource{kUsualGpuResource};

  static void describe(auto& field) {
    field("type", &NodeGpus::type, "Such as L4.", Use::Required);
    field("count", &NodeGpus::count, "From 1 to 16.", Use::Required);
    field("memoryGb", &NodeGpus::memory_gb, "Of each.", Use::Required);
    field("resource", &NodeGpus::resource, "What pods ask for.");
  }
};

enum class CapacityType : std::uint8_t { OnDemand, Spot };
constexpr auto names(CapacityType /*tag*/) {
  return words("ON_DEMAND", "SPOT");
}

struct ComputeNode {
  std::string instance_type;
  int cpus = 0;
  int memory_gb = 0;
  std::optional<NodeGpus> gpus;
  int disk_gb = 100;
  CapacityType capacity = CapacityType::OnDemand;
  std::string ami_type;

  static void describe(auto& field) {
    field("instanceType", &ComputeNode::instance_type, "The cloud's name for it.", Use::Required);
    field("cpu", &ComputeNode::cpus, "In all.", Use::Required);
    field("memoryGb", &ComputeNode::memory_gb, "In GiB.", Use::Required);
    field("gpu", &ComputeNode::gpus, "Left out for a node without.");
    field("diskSizeGb", &ComputeNode::disk_gb, "At least 20.");
    field("capacityType", &ComputeNode::capacity, "How it is bought.");
    field("amiType", &ComputeNode::ami_type,
          "For EKS. Default: Amazon Linux 2023, with NVIDIA's drivers if it has GPUs.");
  }
};

struct ComputeBounds {
  int max_nodes = 4;
  Items<std::string> subnet_ids;

  static void describe(auto& field) {
    field("maxNodes", &ComputeBounds::max_nodes, "From 1 to 100.");
    field("subnetIds", &ComputeBounds::subnet_ids, "Default: those of the group called smarter.");
  }
};

struct ComputeCost {
  /// A decimal, with the digits that it was written with.
  std::string per_hour;
  std::string currency{kDefaultCurrency};

  static void describe(auto& field) {
    field("perHour", &ComputeCost::per_hour, "For one node.");
    field("currency", &ComputeCost::currency, "An ISO 4217 code.");
  }
};

struct ComputeSpec {
  static constexpr std::string_view kKind = "LLMHostCompute";

  ComputeNode node;
  ComputeBounds bounds;
  ComputeCost cost;

  static void describe(auto& field) {
    field("node", &ComputeSpec::node, "What each node is.", Use::Required);
    field("nodeGroup", &ComputeSpec::bounds, "How many, and where.");
    field("cost", &ComputeSpec::cost, "What a node costs.");
  }
};

struct ComputeStatus : Ownership {
  std::string group_name;
  std::string group_status;
  int needed_nodes = 0;
  int desired_nodes = 0;
  int ready_nodes = 0;
  std::vector<std::string> nodes;
  std::vector<std::string> hosts;

  static void describe(auto& field) {
    Ownership::describe(field);
    field("nodeGroupName", &ComputeStatus::group_name, "For `weir get nodegroup`.");
    field("nodeGroupStatus", &ComputeStatus::group_status,
          "absent while it has no node, and otherwise in EKS's words.");
    field("neededNodes", &ComputeStatus::needed_nodes, "For the replicas of its hosts, packed by first fit.");
    field("desiredNodes", &ComputeStatus::desired_nodes,
          "That, within maxNodes, or more while nodes are being given back.");
    field("readyNodes", &ComputeStatus::ready_nodes, "Those that can take replicas.");
    field("nodes", &ComputeStatus::nodes, "Their names.", Use::Required);
    field("hosts", &ComputeStatus::hosts, "Those on it, of the caller's workspaces.", Use::Required);
  }
};

using Compute = Manifest<ComputeSpec, ComputeStatus>;

struct HostResources {
  int gpus = 0;
  Anything vram_gb;
  std::string cpus = "2";
  std::string memory = "8Gi";
  std::string shm_size = "8Gi";
  std::string gpu_resource;
  std::optional<Labels> node_selector;
  Items<manifest::Value> tolerations;
  std::string service_account;

  static void describe(auto& field) {
    field("gpuCount", &HostResources::gpus, "From 0 to 16.");
    field("vramRequiredGb", &HostResources::vram_gb, "What its GPUs must have together.");
    field("cpu", &HostResources::cpus, "A Kubernetes quantity, like the next two.");
    field("memory", &HostResources::memory);
    field("shmSize", &HostResources::shm_size);
    field("gpuResource", &HostResources::gpu_resource,
          "Kept, like the next three. The compute's pool decides.");
    field("nodeSelector", &HostResources::node_selector);
    field("tolerations", &HostResources::tolerations);
    field("serviceAccountName", &HostResources::service_account);
  }
};

struct HostScaling {
  int replicas = 1;

  static void describe(auto& field) { field("replicas", &HostScaling::replicas, "From 1 to 16."); }
};

enum class ModelSource : std::uint8_t { HuggingFace, Ollama, S3, Url, Pvc };
constexpr auto names(ModelSource /*tag*/) {
  return words("huggingface", "ollama", "s3", "url", "pvc");
}

enum class ModelTask : std::uint8_t { TextGeneration, Embedding };
constexpr auto names(ModelTask /*tag*/) {
  return words("text-generation", "embedding");
}

struct Capabilities {
  std::optional<bool> function_calling;
  std::optional<bool> reasoning;
  std::optional<bool> streaming;
  std::optional<bool> vision;

  static void describe(auto& field) {
    field("functionCalling", &Capabilities::function_calling);
    field("reasoning", &Capabilities::reasoning);
    field("streaming", &Capabilities::streaming);
    field("vision", &Capabilities::vision);
  }
};

struct HostModel {
  std::string repository;
  ModelSource source = ModelSource::HuggingFace;
  ModelTask task = ModelTask::TextGeneration;
  std::string revision;
  std::string file;
  std::string served_name;
  std::string token_secret;
  Anything license;
  Anything architecture;
  Anything parameter_count;
  Anything context_window;
  Anything embedding_dimensions;
  Anything quantization;
  std::optional<Capabilities> capabilities;

  static void describe(auto& field) {
    field("repository", &HostModel::repository, "Its name at its source.", Use::Required);
    field("source", &HostModel::source, "Where it comes from.");
    field("revision", &HostModel::revision, "A branch, tag or commit.");
    field("file", &HostModel::file, "For llama_cpp: which GGUF file.");
    field("servedName", &HostModel::served_name, "What clients call it.");
    field("tokenSecret", &HostModel::token_secret, "The secret of Weir's that gives HF_TOKEN.");
    field("task", &HostModel::task, "This and the rest only describe the model.");
    field("license", &HostModel::license);
    field("architecture", &HostModel::architecture);
    field("parameterCount", &HostModel::parameter_count);
    field("contextWindow", &HostModel::context_window);
    field("embeddingDimensions", &HostModel::embedding_dimensions);
    field("quantization", &HostModel::quantization);
    field("capabilities", &HostModel::capabilities);
  }
};

/// In the order of PresetEngine.
enum class EngineName : std::uint8_t { Vllm, Tgi, Sglang, LlamaCpp, Ollama, Tei, Custom };
constexpr auto names(EngineName /*tag*/) {
  return words("vllm", "tgi", "sglang", "llama_cpp", "ollama", "tei", "custom");
}

struct HostEngine {
  EngineName name = EngineName::Vllm;
  std::string image;
  std::optional<int> port;
  Items<std::string> command;
  Items<std::string> arguments;
  std::optional<Labels> env;
  std::string api_format;
  std::optional<int> context_length;
  std::string dtype;
  Anything gpu_memory_utilization;
  std::optional<int> tensor_parallel_size;
  std::optional<int> max_concurrent_requests;
  std::optional<bool> trust_remote_code;

  static void describe(auto& field) {
    field("name", &HostEngine::name, "What serves the model.", Use::Required);
    field("image", &HostEngine::image, "Without one, the engine must be installed on the node.");
    field("port", &HostEngine::port, "Where a command listens.");
    field("command", &HostEngine::command, "Takes the place of the engine's. custom needs one.");
    field("args", &HostEngine::arguments, "More for the command line.");
    field("env", &HostEngine::env, "Only its owner and admins see these.");
    field("apiFormat", &HostEngine::api_format, "Only describes the engine.");
    field("contextLength", &HostEngine::context_length, "In tokens.");
    field("dtype", &HostEngine::dtype, "Such as bfloat16.");
    field("gpuMemoryUtilization", &HostEngine::gpu_memory_utilization, "From 0 to 1.");
    field("tensorParallelSize", &HostEngine::tensor_parallel_size, "Default: its GPUs.");
    field("maxConcurrentRequests", &HostEngine::max_concurrent_requests, "For each replica.");
    field("trustRemoteCode", &HostEngine::trust_remote_code, "Lets the model's repository run its own code.");
  }
};

struct HostStorage {
  std::string size = "50Gi";
  AccessMode access_mode = AccessMode::ReadWriteOnce;
  std::string storage_class;
  std::string existing_claim;
  bool retain = true;

  bool operator==(const HostStorage&) const = default;
  static void describe(auto& field) {
    field("size", &HostStorage::size, "A Kubernetes quantity.");
    field("accessMode", &HostStorage::access_mode, "ReadWriteOnce allows one replica.");
    field("storageClass", &HostStorage::storage_class, "Default: the cluster's.");
    field("existingClaim", &HostStorage::existing_claim, "A claim to use instead.");
    field("retain", &HostStorage::retain, "Whether the claim outlives the host.");
  }
};

struct HostNetwork {
  bool ingress = false;
  std::string hostname;
  std::string api_key_secret;
  bool allows_anyone = false;

  bool operator==(const HostNetwork&) const = default;
  static void describe(auto& field) {
    field("ingress", &HostNetwork::ingress);
    field("hostname", &HostNetwork::hostname);
    field("apiKeySecret", &HostNetwork::api_key_secret);
    field("allowUnauthenticated", &HostNetwork::allows_anyone);
  }
};

struct HostHealthCheck {
  std::string path;
  int period_seconds = 10;
  int startup_seconds = 3600;

  static void describe(auto& field) {
    field("path", &HostHealthCheck::path, "Default: the engine's.");
    field("periodSeconds", &HostHealthCheck::period_seconds, "From 1 to 300.");
    field("startupTimeoutSeconds", &HostHealthCheck::startup_seconds, "From 60 to 21600.");
  }
};

struct HostSpec {
  static constexpr std::string_view kKind = "LLMHost";

  std::string compute;
  HostResources resources;
  HostScaling scaling;
  HostModel model;
  HostEngine engine;
  HostStorage storage;
  HostNetwork network;
  HostHealthCheck health_check;

  static void describe(auto& field) {
    field("compute", &HostSpec::compute, "An LLMHostCompute. Default: the cheapest that fits.");
    field("resources", &HostSpec::resources, "For each replica.");
    field("scaling", &HostSpec::scaling, "How many replicas.");
    field("model", &HostSpec::model, "What is served.", Use::Required);
    field("engine", &HostSpec::engine, "How.", Use::Required);
    field("storage", &HostSpec::storage, "On EKS, where the weights are kept.");
    field("network", &HostSpec::network, "Kept. The endpoint always takes Weir's keys.");
    field("healthCheck", &HostSpec::health_check, "Only a replica that passes it gets requests.");
  }
};

struct HostStatus : Ownership {
  std::string state;
  std::string compute;
  bool is_healthy = false;
  int replicas = 0;
  int ready_replicas = 0;
  std::string endpoint;
  std::optional<Time> deployed_at;
  Time checked_at;
  Anything uptime_hours;
  std::string replica_price;
  std::string estimated_cost;

  static void describe(auto& field) {
    Ownership::describe(field);
    field("hostStatus", &HostStatus::state, "provisioning, deploying, active, degraded, error or inactive.");
    field("compute", &HostStatus::compute, "The one that it runs on.");
    field("healthy", &HostStatus::is_healthy, "Whether all of its replicas are ready.");
    field("replicas", &HostStatus::replicas, "How many are wanted.");
    field("readyReplicas", &HostStatus::ready_replicas, "How many get requests.");
    field("endpoint", &HostStatus::endpoint, "For the key of any member of its workspace.");
    field("deployedAt", &HostStatus::deployed_at, "Left out while it is inactive.");
    field("lastCheckedAt", &HostStatus::checked_at, "When this status was made.");
    field("uptimeHours", &HostStatus::uptime_hours, "Since it was deployed.");
    field("costPerHour", &HostStatus::replica_price,
          "For one replica: the node's price times the largest of its shares of GPUs, CPUs and memory.");
    field("estimatedCost", &HostStatus::estimated_cost,
          "That, times its replicas and its uptime. `weir cost` has the bill.");
  }
};

using Host = Manifest<HostSpec, HostStatus>;

}  // namespace weir::api::smarter
