#pragma once

// What a pool says to the cluster that places and runs its jobs.

#include "model/hardware.hpp"
#include "model/ledger.hpp"

namespace weir {

/// In an `accountPrefix`, this stands for the job's Unix account.
inline constexpr std::string_view kAccountMark = "{account}";

/// How Weir reaches an engine that is driven by commands, and as whom.
struct LoginSettings {
  std::vector<std::string> command_prefix;
  std::vector<std::string> account_prefix;
  bool shared_account = false;
  std::string work_directory;
  std::string account;
  std::vector<std::string> arguments;

  bool operator==(const LoginSettings&) const = default;
  static void describe(auto& field) {
    field("commandPrefix", &LoginSettings::command_prefix,
          "What runs a shell where the engine's commands are, such as [ssh, login1]. Default: here.");
    field("accountPrefix", &LoginSettings::account_prefix,
          "Takes its place for a user's jobs, such as [sudo, -n, -u, \"{account}\"]. Without it, only the "
          "account that the commandPrefix gives may submit.");
    field("sharedAccount", &LoginSettings::shared_account,
          "Runs everyone's jobs as the account that the commandPrefix gives, where they can read and stop "
          "each other's.");
    field(
        "workDirectory", &LoginSettings::work_directory,
        "For jobs' scripts, logs and exit codes. The engine's nodes must see it, and {account} is replaced. "
        "Default: .weir/jobs in the account's home.");
    field("account", &LoginSettings::account, "The project that the engine charges. Not a Unix account.");
    field("arguments", &LoginSettings::arguments, "More arguments for sbatch or qsub.");
  }
};

enum class SlurmGpuFlag : std::uint8_t { Gres, Gpus };
constexpr auto names(SlurmGpuFlag /*tag*/) {
  return words("gres", "gpus");
}

struct SlurmSettings : LoginSettings {
  std::string partition;
  std::string qos;
  SlurmGpuFlag gpu_flag = SlurmGpuFlag::Gres;

  bool operator==(const SlurmSettings&) const = default;
  static void describe(auto& field) {
    field("partition", &SlurmSettings::partition, "Default: the cluster's.");
    field("qos", &SlurmSettings::qos, "Default: the user's.");
    field("gpuFlag", &SlurmSettings::gpu_flag,
          "How GPUs are asked for: with --gres=gpu:N, or with --gpus and --gpus-per-node.");
    LoginSettings::describe(field);
  }
};

struct PbsSettings : LoginSettings {
  std::string queue;
  std::string gpu_model_resource;

  bool operator==(const PbsSettings&) const = default;
  static void describe(auto& field) {
    field("queue", &PbsSettings::queue, "Default: the server's.");
    field("gpuModelResource", &PbsSettings::gpu_model_resource,
          "The resource of a node that names the model of its GPUs, if the site has one.");
    LoginSettings::describe(field);
  }
};

struct Toleration {
  std::string key;
  std::string value;
  std::string effect;

  bool operator==(const Toleration&) const = default;
  static void describe(auto& field) {
    field("key", &Toleration::key, "The taint's.", Use::Required);
    field("value", &Toleration::value, "Default: any.");
    field("effect", &Toleration::effect, "NoSchedule, PreferNoSchedule or NoExecute. Default: any.");
  }
};

struct PriorityClass {
  int min_priority = 1;
  std::string name;

  bool operator==(const PriorityClass&) const = default;
  static void describe(auto& field) {
    field("minPriority", &PriorityClass::min_priority, "The least of Weir's priorities that gets it.",
          Use::Required);
    field("name", &PriorityClass::name, "Of a PriorityClass that exists.", Use::Required);
  }
};

struct ClaimMount {
  std::string claim;
  std::string mount_path;
  bool read_only = false;

  bool operator==(const ClaimMount&) const = default;
  static void describe(auto& field) {
    field("claim", &ClaimMount::claim, "A PersistentVolumeClaim of the namespace.", Use::Required);
    field("mountPath", &ClaimMount::mount_path, "Where containers see it.", Use::Required);
    field("readOnly", &ClaimMount::read_only, "Whether they may only read it.");
  }
};

struct KubernetesSettings {
  std::string kubeconfig;
  std::string context;
  std::string namespace_name;
  std::string image;
  std::string gpu_resource = "nvidia.com/gpu";
  std::string gpu_model_label = "nvidia.com/gpu.product";
  Labels node_selector;
  std::vector<Toleration> tolerations;
  std::vector<PriorityClass> priority_classes;
  std::string kueue_queue;
  std::string service_account;
  std::string runtime_class;
  std::vector<std::string> image_pull_secrets;
  std::vector<ClaimMount> volumes;
  bool autoscaled = false;

  bool operator==(const KubernetesSettings&) const = default;
  static void describe(auto& field) {
    field("kubeconfig", &KubernetesSettings::kubeconfig,
          "Its absolute path on the server. Default: KUBECONFIG, the credentials of the server's own pod, or "
          "~/.kube/config.");
    field("context", &KubernetesSettings::context, "Default: the kubeconfig's current one.");
    field("namespace", &KubernetesSettings::namespace_name, "Default: the context's, or the pod's own.");
    field("image", &KubernetesSettings::image, "For jobs that name none.");
    field("gpuResource", &KubernetesSettings::gpu_resource, "What pods ask for.");
    field("gpuModelLabel", &KubernetesSettings::gpu_model_label, "The label that names a node's GPUs.");
    field("nodeSelector", &KubernetesSettings::node_selector, "Labels of the nodes that the pool may use.");
    field("tolerations", &KubernetesSettings::tolerations, "For every pod.");
    field("priorityClasses", &KubernetesSettings::priority_classes,
          "A pod gets the one with the largest minPriority that its job reaches.");
    field("kueueQueue", &KubernetesSettings::kueue_queue,
          "A LocalQueue of Kueue's, which then admits the Jobs.");
    field("serviceAccount", &KubernetesSettings::service_account,
          "For every pod. Without it, pods get no token for the API.");
    field("runtimeClass", &KubernetesSettings::runtime_class, "Such as nvidia.");
    field("imagePullSecrets", &KubernetesSettings::image_pull_secrets, "The names of Secrets.");
    field("volumes", &KubernetesSettings::volumes, "What every container gets.");
    field("autoscaled", &KubernetesSettings::autoscaled,
          "The cluster adds nodes by itself, so a job is not refused for the nodes that it has now.");
  }
};

struct EngineSpec {
  std::optional<SlurmSettings> slurm;
  std::optional<PbsSettings> pbs;
  std::optional<KubernetesSettings> kubernetes;
  int max_waiting = 32;
  Duration poll_interval = 5s;
  Duration timeout = 1min;
  std::string gpu_model;
  std::optional<Money> price_per_gpu_hour;
  std::string currency{kDefaultCurrency};
  Basis basis = Basis::Internal;

  /// "Slurm", "PBS" or "Kubernetes".
  std::string_view name() const;
  /// Null for Kubernetes.
  const LoginSettings* login() const;
  bool operator==(const EngineSpec&) const = default;
  static void describe(auto& field) {
    field("slurm", &EngineSpec::slurm, "Give just one of slurm, pbs and kubernetes.");
    field("pbs", &EngineSpec::pbs, "OpenPBS, or PBS Professional.");
    field("kubernetes", &EngineSpec::kubernetes, "Jobs become Jobs, and services Deployments.");
    field("maxWaiting", &EngineSpec::max_waiting,
          "The most jobs that wait inside the engine. The others wait in Weir, in its order.");
    field("pollInterval", &EngineSpec::poll_interval,
          "The longest time between two looks at jobs and their logs. Weir looks more often after a change.");
    field("timeout", &EngineSpec::timeout, "For one command or request.");
    field("gpuModel", &EngineSpec::gpu_model, "Of the GPUs whose model the engine does not tell.");
    field("pricePerGpuHour", &EngineSpec::price_per_gpu_hour,
          "What jobs are charged on the engine's own nodes.");
    field("currency", &EngineSpec::currency, "That price's ISO 4217 code.");
    field("basis", &EngineSpec::basis, "Only cash counts against budgets and maxCost.");
  }
};

/// Checks what a pool gives as `spec.engine`.
Result<> check(const EngineSpec& engine);

/// Whether jobs that one of them was given can be found through the other.
bool is_same_place(const EngineSpec& one, const EngineSpec& other);

enum class EngineState : std::uint8_t { Connecting, Ready, Unreachable };
constexpr auto names(EngineState /*tag*/) {
  return words("connecting", "ready", "unreachable");
}

struct EngineStatus {
  static constexpr bool kPrintsEmptyFields = true;

  EngineState state = EngineState::Connecting;
  std::string message;
  int jobs_waiting = 0;
  std::optional<Duration> max_time_limit;
  std::optional<Time> answered_at;

  static void describe(auto& field) {
    field("state", &EngineStatus::state, "While it is not ready, jobs keep running and no new ones start.");
    field("message", &EngineStatus::message, "What is wrong, in the engine's words.");
    field("jobsWaiting", &EngineStatus::jobs_waiting, "Those of the queued jobs that wait inside it.");
    field("maxTimeLimit", &EngineStatus::max_time_limit, "That of the partition or queue.");
    field("answeredAt", &EngineStatus::answered_at, "When it last did.");
  }
};

}  // namespace weir
