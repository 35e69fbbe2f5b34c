#include "engines/kubernetes/manifests.hpp"

#include <algorithm>

#include "auth/crypto.hpp"
#include "engines/kubernetes/objects.hpp"
#include "model/cloud_settings.hpp"
#include "model/paths.hpp"
#include "model/text.hpp"

namespace weir::engines::kubernetes {
namespace {

using engine::Entry;
using engine::Order;

constexpr std::size_t kHashDigits = 8;
/// NVIDIA's runtime gives a container the GPUs that this names, and CUDA's images set it to "all".
constexpr const char* kVisibleDevices = "NVIDIA_VISIBLE_DEVICES";

/// Kubernetes expands $(NAME) in commands and variables, and reads $$ as $.
std::string literal(std::string_view text) {
  return replaced(text, "$", "$$");
}

std::string short_hash(std::string_view text) {
  return auth::sha256_hex(text).substr(0, kHashDigits);
}

Json labels_of(const Context& context, const std::string& owner, std::string_view queue = {}) {
  return object({{"app.kubernetes.io/managed-by", "weir"},
                 {kPoolLabel, name_prefix(context)},
                 {kOwnerLabel, unless_empty(owner)},
                 {kKueueLabel, unless_empty(queue)}});
}

Json metadata_under(const Context& context, const Owner& owner) {
  const Json reference = object(
      {{"apiVersion", owner.api_version}, {"kind", owner.kind}, {"name", owner.name}, {"uid", owner.uid}});
  return object({{"name", owner.name},
                 {"labels", labels_of(context, owner.name)},
                 {"ownerReferences", list({reference})}});
}

Labels annotations_of(const Context& context, const Order& order) {
  Labels notes{
      {"weir/pool-name", context.pool}, {"weir/user", order.user}, {"weir/workspace", order.workspace}};
  if (order.serving) {
    notes[note::kService] = order.serving->service;
    notes["weir/revision"] = std::to_string(order.serving->revision);
    return notes;
  }
  notes["weir/job"] = to_text(order.job);
  if (!order.display_name.empty()) notes["weir/name"] = order.display_name;
  return notes;
}

template <class Texts>
Json is_in(std::string_view key, const Texts& values) {
  return object(
      {{"key", key}, {"operator", "In"}, {"values", std::vector<Json>(values.begin(), values.end())}});
}

/// Makes one pod's spec. `name` is that of its Job or Deployment.
class PodSpec {
 public:
  PodSpec(const Context& context, const Entry& entry, std::string name)
      : settings_(context.settings.kubernetes.value()),
        entry_(entry),
        order_(entry.order.value()),
        name_(std::move(name)),
        has_gpus_(order_.claim.gpus > GpuAmount()) {
    add_volumes();
    if (order_.serving) add_model_volume(claim_name(context, order_.serving->service));
  }

  Json json() const {
    const bool is_job = !order_.serving;
    std::vector<Json> pull_secrets;
    for (const std::string& secret : settings_.image_pull_secrets)
      pull_secrets.push_back(object({{"name", secret}}));
    const Json deadline =
        is_job && order_.time_limit ? whole_seconds(*order_.time_limit + kTimeToPull) : Json();
    return object({{"containers", list({container()})},
                   {"volumes", volumes_},
                   {"restartPolicy", is_job ? "Never" : "Always"},
                   {"schedulingGates", only_if(is_job, list({object({{"name", kGate}})}))},
                   {"activeDeadlineSeconds", deadline},
                   {"terminationGracePeriodSeconds", whole_seconds(entry_.grace)},
                   {"subdomain", only_if(order_.master_port.has_value(), name_)},
                   {"affinity", affinity()},
                   {"tolerations", tolerations()},
                   {"priorityClassName", priority_class()},
                   {"runtimeClassName", unless_empty(settings_.runtime_class)},
                   {"serviceAccountName", unless_empty(settings_.service_account)},
                   {"automountServiceAccountToken", only_if(settings_.service_account.empty(), false)},
                   {"enableServiceLinks", false},
                   {"imagePullSecrets", pull_secrets},
                   {"securityContext", security()}});
  }

 private:
  ModelVolume model_volume() const { return order_.serving->volume.value_or(ModelVolume{}); }

  void add_volume(const std::string& path, Json::Member source, bool is_read_only = false) {
    const std::string name = fmt::format("volume-{}", volumes_.size());
    volumes_.push_back(object({{"name", name}, std::move(source)}));
    mounts_.push_back(
        object({{"name", name}, {"mountPath", path}, {"readOnly", only_if(is_read_only, true)}}));
  }

  void add_claim(const std::string& path, const std::string& claim, bool is_read_only) {
    add_volume(path, {"persistentVolumeClaim", object({{"claimName", claim}, {"readOnly", is_read_only}})},
               is_read_only);
  }

  void add_volumes() {
    const Bytes shm = order_.shm_size.value_or(order_.claim.memory.part(1, 2));
    add_volume("/dev/shm",
               {"emptyDir", object({{"medium", "Memory"},
                                    {"sizeLimit", only_if(shm > Bytes(), std::to_string(shm.units()))}})});
    for (const ClaimMount& each : settings_.volumes) add_claim(each.mount_path, each.claim, each.read_only);
  }

  void add_model_volume(const std::string& own_claim) {
    const ModelVolume volume = model_volume();
    if (order_.serving->volume) {
      add_claim(volume.mount_path, volume.existing_claim.empty() ? own_claim : volume.existing_claim,
                volume.access_mode == AccessMode::ReadOnlyMany);
    } else if (std::ranges::count(settings_.volumes, volume.mount_path, &ClaimMount::mount_path) == 0) {
      add_volume(volume.mount_path, {"emptyDir", object({})});
    }
  }

  Json container() const {
    const bool is_shared = std::ranges::any_of(settings_.volumes, [&](const ClaimMount& each) {
      return is_under(order_.directory, each.mount_path);
    });
    const Claim& claim = order_.claim;
    // Requests default to the limits.
    const Json limits =
        object({{"cpu", only_if(claim.cpus > Cpus(), fmt::format("{}m", claim.cpus.units()))},
                {"memory", only_if(claim.memory > Bytes(), std::to_string(claim.memory.units()))},
                {settings_.gpu_resource, only_if(has_gpus_, std::to_string(devices_of(claim.gpus)))}});
    const Json no_rights = object({{"drop", list({"ALL"})}});
    const HealthCheck check = order_.serving ? order_.serving->health_check : HealthCheck{};
    return object(
        {{"name", kContainer},
         {"image", order_.image.empty() ? settings_.image : order_.image},
         {"command", command()},
         {"workingDir", only_if(is_shared, order_.directory)},
         {"env", variables()},
         {"resources", object({{"limits", limits}})},
         {"volumeMounts", mounts_},
         {"securityContext", object({{"allowPrivilegeEscalation", false},
                                     {"capabilities", only_if(order_.ids.uid > 0, no_rights)}})},
         {"ports", order_.serving ? list({object({{"containerPort", order_.serving->port}})}) : Json()},
         {"startupProbe", probe(1s, whole_seconds(check.startup_timeout))},
         {"readinessProbe", probe(check.period, check.failures)},
         {"livenessProbe", probe(check.period, check.failures)}});
  }

  /// The presets listen on loopback, where neither the kubelet's probes nor the API server would reach them.
  Json command() const {
    std::vector<Json> words;
    std::string_view previous;
    for (const std::string& word : order_.command) {
      const bool is_host = order_.serving && (previous == "--host" || previous == "--hostname");
      words.emplace_back(is_host && word == "127.0.0.1" ? "0.0.0.0" : literal(word));
      previous = word;
    }
    return words;
  }

  Environment plain_variables() const {
    Environment plain = order_.environment;
    // The image knows no home for this account.
    if (order_.ids.uid > 0) plain.try_emplace("HOME", "/tmp");
    if (order_.master_port) {
      plain["NNODES"] = std::to_string(entry_.ranks);
      plain.try_emplace("MASTER_ADDR", fmt::format("{0}-0.{0}", name_));
      plain.try_emplace("MASTER_PORT", std::to_string(*order_.master_port));
    }
    if (!order_.serving) return plain;
    if (const auto host = plain.find("OLLAMA_HOST"); host != plain.end())
      host->second = replaced(host->second, "127.0.0.1:", "0.0.0.0:");
    const ModelVolume volume = model_volume();
    // Some engines' images set the last two, which go before the first.
    for (const auto& [name, folder] : {std::pair("HF_HOME", "huggingface"),
                                       {"LLAMA_CACHE", "llama.cpp"},
                                       {"OLLAMA_MODELS", "ollama"},
                                       {"HF_HUB_CACHE", "huggingface/hub"},
                                       {"HUGGINGFACE_HUB_CACHE", "huggingface/hub"}}) {
      if (!order_.environment.contains("HF_HOME") || !std::string_view(name).contains("HUB"))
        plain.try_emplace(name, fmt::format("{}/{}", volume.mount_path, folder));
    }
    return plain;
  }

  Json variables() const {
    const auto field = [](std::string_view path) {
      return Json::Member("valueFrom", object({{"fieldRef", object({{"fieldPath", path}})}}));
    };
    std::map<std::string, Json::Member> sources;
    for (const auto& [name, value] : plain_variables()) sources[name] = {"value", literal(value)};
    for (const auto& [name, value] : order_.secrets)
      sources[name] = {"valueFrom", object({{"secretKeyRef", object({{"name", name_}, {"key", name}})}})};
    sources["WEIR_NODE"] = field("spec.nodeName");
    if (order_.master_port)
      sources["NODE_RANK"] = field(fmt::format("metadata.annotations['{}']", kRankAnnotation));
    sources.erase(kVisibleDevices);
    if (!has_gpus_) {
      sources[kVisibleDevices] = {"value", "void"};
      sources["CUDA_VISIBLE_DEVICES"] = {"value", ""};
    }
    std::vector<Json> variables;
    for (const auto& [name, source] : sources) variables.push_back(object({{"name", name}, source}));
    return variables;
  }

  Json probe(Duration period, std::int64_t failures) const {
    if (!order_.serving) return {};
    const HealthCheck& check = order_.serving->health_check;
    return object({{check.path.empty() ? "tcpSocket" : "httpGet",
                    object({{"port", order_.serving->port}, {"path", unless_empty(check.path)}})},
                   {"periodSeconds", whole_seconds(period)},
                   {"timeoutSeconds", whole_seconds(check.timeout)},
                   {"failureThreshold", failures}});
  }

  Json security() const {
    // Kubernetes gives all of a pod's volumes to the fsGroup, which must not happen to one that is shared.
    const bool owns_volumes = order_.serving && order_.serving->volume &&
                              order_.serving->volume->existing_claim.empty() && settings_.volumes.empty();
    const bool is_user = order_.ids.uid > 0;
    return object({{"runAsUser", order_.ids.uid},
                   {"runAsGroup", order_.ids.gid},
                   {"runAsNonRoot", only_if(is_user, true)},
                   {"fsGroup", only_if(owns_volumes, order_.ids.gid ? order_.ids.gid : order_.ids.uid)},
                   {"fsGroupChangePolicy", only_if(owns_volumes, "OnRootMismatch")},
                   {"seccompProfile", object({{"type", "RuntimeDefault"}})}});
  }

  Json affinity() const {
    std::vector<Json> own;
    for (const auto& [key, values] : order_.selector) own.push_back(is_in(key, split(values, '|')));
    if (order_.architecture)
      own.push_back(is_in("kubernetes.io/arch", std::array{to_text(*order_.architecture)}));
    std::vector<Json> rented = own;
    rented.push_back(is_in(kNodeGroupLabel, std::array{order_.group}));
    own.push_back(object({{"key", kNodeGroupLabel}, {"operator", "DoesNotExist"}}));
    for (const auto& [key, value] : settings_.node_selector) own.push_back(is_in(key, std::array{value}));
    std::vector<std::string> models = order_.gpu_models;
    std::ranges::sort(models);
    if (!models.empty()) own.push_back(is_in(settings_.gpu_model_label, models));

    constexpr std::string_view kRequired = "requiredDuringSchedulingIgnoredDuringExecution";
    const Json terms = list({only_if(order_.may_own, object({{"matchExpressions", own}})),
                             only_if(!order_.group.empty(), object({{"matchExpressions", rented}}))});
    const Json apart = object({{"topologyKey", "kubernetes.io/hostname"},
                               {"labelSelector", object({{"matchLabels", object({{kOwnerLabel, name_}})}})}});
    return object({{"nodeAffinity", object({{kRequired, object({{"nodeSelectorTerms", terms}})}})},
                   {"podAntiAffinity", only_if(entry_.ranks > 1, object({{kRequired, list({apart})}}))}});
  }

  Json tolerations() const {
    std::vector<Toleration> all = settings_.tolerations;
    if (has_gpus_) all.push_back({.key = settings_.gpu_resource, .effect = "NoSchedule"});
    if (!order_.group.empty()) all.push_back({.key = kNodeGroupLabel, .value = order_.group});
    std::vector<Json> tolerations;
    for (const Toleration& each : all) {
      tolerations.push_back(object({{"key", each.key},
                                    {"operator", each.value.empty() ? "Exists" : "Equal"},
                                    {"value", unless_empty(each.value)},
                                    {"effect", unless_empty(each.effect)}}));
    }
    return tolerations;
  }

  Json priority_class() const {
    const PriorityClass* best = nullptr;
    for (const PriorityClass& each : settings_.priority_classes) {
      if (each.min_priority <= order_.priority && (best == nullptr || each.min_priority > best->min_priority))
        best = &each;
    }
    return best == nullptr ? Json() : best->name;
  }

  const KubernetesSettings& settings_;
  const Entry& entry_;
  const Order& order_;
  const std::string name_;
  const bool has_gpus_;
  std::vector<Json> volumes_;
  std::vector<Json> mounts_;
};

}  // namespace

Json job_manifest(const Context& context, const Entry& entry) {
  const Order& order = entry.order.value();
  const std::string name = name_of(context, entry.attempt);
  const Json labels = labels_of(context, name);
  const Labels annotations = annotations_of(context, order);
  Labels pod_annotations = annotations;
  // The command cannot be run again, so an autoscaler must not move it.
  pod_annotations["cluster-autoscaler.kubernetes.io/safe-to-evict"] = "false";
  pod_annotations["karpenter.sh/do-not-disrupt"] = "true";
  if (order.time_limit) pod_annotations[note::kTimeLimit] = std::to_string(whole_seconds(*order.time_limit));
  const Json pod = object(
      {{"metadata",
        object({{"labels", labels}, {"annotations", pod_annotations}, {"finalizers", list({kFinalizer})}})},
       {"spec", PodSpec(context, entry, name).json()}});
  return object(
      {{"apiVersion", "batch/v1"},
       {"kind", "Job"},
       {"metadata", object({{"name", name}, {"labels", labels}, {"annotations", annotations}})},
       {"spec", object({{"suspend", true},
                        {"backoffLimit", 0},
                        {"completions", entry.ranks},
                        {"parallelism", entry.ranks},
                        {"completionMode", only_if(order.master_port || entry.ranks > 1, "Indexed")},
                        {"template", pod}})}});
}

Json headless_service_manifest(const Context& context, const Owner& job) {
  return object({{"apiVersion", "v1"},
                 {"kind", "Service"},
                 {"metadata", metadata_under(context, job)},
                 {"spec", object({{"clusterIP", "None"},
                                  {"publishNotReadyAddresses", true},
                                  {"selector", object({{kOwnerLabel, job.name}})}})}});
}

Json secret_manifest(const Context& context, const Owner& owner, const Environment& secrets) {
  Labels data;
  for (const auto& [name, value] : secrets) data[name] = auth::to_base64(value);
  return object({{"apiVersion", "v1"},
                 {"kind", "Secret"},
                 {"metadata", metadata_under(context, owner)},
                 {"data", data}});
}

std::string deployment_name(const Context& context, const Entry& entry) {
  const engine::Serving& serving = entry.order.value().serving.value();
  return fmt::format("{}-r{}-{}", name_prefix(context), serving.revision,
                     short_hash(deployment_manifest(context, entry, "").text()));
}

Json deployment_manifest(const Context& context, const Entry& entry, const std::string& name) {
  const Order& order = entry.order.value();
  const Json labels = labels_of(context, name);
  const Labels annotations = annotations_of(context, order);
  const Json pod = object({{"metadata", object({{"labels", labels}, {"annotations", annotations}})},
                           {"spec", PodSpec(context, entry, name).json()}});
  // Kueue takes a Deployment's pods one by one, by the label that it copies to them.
  const Json own_labels = labels_of(context, name, context.settings.kubernetes.value().kueue_queue);
  return object({{"apiVersion", "apps/v1"},
                 {"kind", "Deployment"},
                 {"metadata", object({{"name", name}, {"labels", own_labels}, {"annotations", annotations}})},
                 {"spec", object({{"replicas", 0},
                                  {"selector", object({{"matchLabels", object({{kOwnerLabel, name}})}})},
                                  {"template", pod}})}});
}

std::string claim_name(const Context& context, std::string_view service) {
  return fmt::format("{}-models-{}", name_prefix(context), short_hash(service));
}

Json claim_manifest(const Context& context, const engine::Serving& serving) {
  const ModelVolume& volume = serving.volume.value();
  const Json annotations =
      object({{note::kService, serving.service}, {note::kRetain, volume.retain ? "true" : "false"}});
  const Json size = object({{"storage", std::to_string(volume.size.units())}});
  return object({{"apiVersion", "v1"},
                 {"kind", "PersistentVolumeClaim"},
                 {"metadata", object({{"name", claim_name(context, serving.service)},
                                      {"labels", labels_of(context, "")},
                                      {"annotations", annotations}})},
                 {"spec", object({{"accessModes", list({to_text(volume.access_mode)})},
                                  {"storageClassName", unless_empty(volume.storage_class)},
                                  {"resources", object({{"requests", size}})}})}});
}

}  // namespace weir::engines::kubernetes
