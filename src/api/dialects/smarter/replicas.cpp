#include "api/dialects/smarter/replicas.hpp"

#include "api/dialects/smarter/checks.hpp"
#include "api/dialects/smarter/sizing.hpp"
#include "model/presets.hpp"
#include "model/text.hpp"

namespace weir::api::smarter {
namespace {

using Lines = std::vector<std::string>;

/// What a preset does not know of an engine. Each is empty where the engine has none.
struct Engine {
  /// For Kubernetes, where there is no node to have the engine installed.
  std::string_view image;
  std::string_view memory_flag;
  /// One that overrides the preset's, by coming later.
  std::string_view parallel_flag;
};

/// In the order of PresetEngine.
constexpr std::array<Engine, names(PresetEngine{}).size()> kEngines{{
    {.image = "vllm/vllm-openai",
     .memory_flag = "--gpu-memory-utilization",
     .parallel_flag = "--tensor-parallel-size"},
    {.memory_flag = "--cuda-memory-fraction"},
    {.image = "lmsysorg/sglang", .memory_flag = "--mem-fraction-static", .parallel_flag = "--tp-size"},
    {},
    {.image = "ollama/ollama"},
}};

std::string model_of(const HostModel& model, const Backing& compute, Lines& unused) {
  if (model.source == ModelSource::Pvc && compute.is_kubernetes && !model.repository.starts_with('/'))
    return fmt::format("{}/{}", ModelVolume{}.mount_path, model.repository);
  if (model.source == ModelSource::S3 || model.source == ModelSource::Url)
    unused.emplace_back(
        "model.source: Weir fetches nothing, and gives the engine the repository as it is written");
  return model.repository;
}

/// Takes from the preset what its engine has no way to be told.
void drop_unknown_settings(ServiceSpec& service, Lines& unused) {
  Preset& preset = service.preset.value();
  for (const std::string_view setting : unknown_settings(preset)) {
    manifest::for_each_field<Preset>([&](const manifest::Field& field, auto member) {
      if (field.name == setting) preset.*member = Preset{}.*member;
    });
    unused.push_back(service.command.empty()
                         ? fmt::format("{}: the engine {} has no such setting", setting, preset.engine)
                         : fmt::format("{}: the command takes the engine's place", setting));
  }
}

void put_engine_into(ServiceSpec& service, const HostSpec& host, const Backing& compute, Lines& unused) {
  const HostEngine& given = host.engine;
  const auto named = static_cast<PresetEngine>(given.name);
  service.command = given.command.value_or(Lines());
  service.image = given.image.empty() && compute.is_kubernetes ? kEngines.at(std::to_underlying(named)).image
                                                               : given.image;
  service.env = given.env.value_or(Labels());
  // A preset is told its port, so that replicas can share a node.
  service.port = service.command.empty() ? std::nullopt : given.port;
  if (given.port && !service.port)
    unused.emplace_back("engine.port: each replica is given one, behind the endpoint");
  service.health_check.path = host.health_check.path.empty() && !service.command.empty()
                                  ? health_path(named)
                                  : host.health_check.path;

  Preset& preset =
      service.preset.emplace(Preset{.engine = service.command.empty() ? named : PresetEngine::Custom,
                                    .model = model_of(host.model, compute, unused),
                                    .revision = host.model.revision,
                                    .file = host.model.file,
                                    .served_name = host.model.served_name,
                                    .context_length = given.context_length,
                                    .dtype = given.dtype,
                                    .max_concurrent_requests = given.max_concurrent_requests,
                                    .trust_remote_code = given.trust_remote_code.value_or(false)});
  const auto pass = [&](std::string_view setting, std::string_view flag, const std::string& value) {
    if (flag.empty())
      return unused.push_back(fmt::format("{}: the engine {} has no such setting", setting, preset.engine));
    preset.arguments.insert(preset.arguments.end(), {std::string(flag), value});
  };
  const Engine& engine = kEngines.at(std::to_underlying(preset.engine));
  if (given.gpu_memory_utilization)
    pass("gpuMemoryUtilization", engine.memory_flag, given.gpu_memory_utilization->text);
  if (const auto size = given.tensor_parallel_size; size && *size != std::max(host.resources.gpus, 1))
    pass("tensorParallelSize", engine.parallel_flag, std::to_string(*size));
  std::ranges::copy(given.arguments.value_or(Lines()), std::back_inserter(preset.arguments));
  drop_unknown_settings(service, unused);
}

ModelVolume volume_for(const HostStorage& storage) {
  if (!storage.existing_claim.empty())
    return {.access_mode = storage.access_mode, .existing_claim = storage.existing_claim};
  return {.size = bytes_in(storage.size, "").value(),
          .access_mode = storage.access_mode,
          .storage_class = storage.storage_class,
          .retain = storage.retain};
}

void note_what_the_pool_decides(const HostResources& resources, Lines& unused) {
  const std::initializer_list<std::pair<std::string_view, bool>> settings{
      {"gpuResource", !resources.gpu_resource.empty()},
      {"nodeSelector", resources.node_selector && !resources.node_selector->empty()},
      {"tolerations", resources.tolerations && !resources.tolerations->empty()},
      {"serviceAccountName", !resources.service_account.empty()}};
  for (const auto& [setting, is_set] : settings) {
    if (is_set) unused.push_back(fmt::format("resources.{}: the compute and its pool decide this", setting));
  }
}

}  // namespace

Lines put_into(ServiceSpec& service, const HostSpec& host, const Backing& compute) {
  Lines unused;
  const Claim claim = claim_of(host.resources);
  service.gpus = {.count = claim.gpus};
  service.cpus = claim.cpus;
  service.memory = claim.memory;
  service.health_check.period = std::chrono::seconds(host.health_check.period_seconds);
  service.health_check.startup_timeout = std::chrono::seconds(host.health_check.startup_seconds);
  put_engine_into(service, host, compute, unused);

  service.shm_size =
      service.image.empty() ? std::nullopt : std::optional(bytes_in(host.resources.shm_size, "").value());
  if (service.image.empty() && host.resources.shm_size != HostResources{}.shm_size)
    unused.emplace_back("resources.shmSize: without an image, /dev/shm is the node's");
  service.volume = compute.is_kubernetes ? std::optional(volume_for(host.storage)) : std::nullopt;
  if (!compute.is_kubernetes && host.storage != HostStorage{})
    unused.emplace_back("storage: only a compute on EKS has volumes");
  if (host.network != HostNetwork{})
    unused.emplace_back("network: the endpoint is on Weir's server, and always takes Weir's keys");
  if (host.model.task != HostModel{}.task || host.model.quantization)
    unused.emplace_back("model.task, model.quantization: the engine is not told these; use engine.args");
  note_what_the_pool_decides(host.resources, unused);
  return unused;
}

HostSpec as_it_runs(HostSpec host, const ServiceSpec& service) {
  const Claim was = claim_of(host.resources);
  host.resources.gpus = static_cast<int>(service.gpus.count.units() / whole_gpus(1).units());
  if (service.cpus && service.cpus != was.cpus) host.resources.cpus = to_text(*service.cpus);
  if (service.memory && service.memory != was.memory) host.resources.memory = to_text(*service.memory);
  if (!host.engine.image.empty()) host.engine.image = service.image;
  if (!service.preset || host.model.source == ModelSource::Pvc) return host;
  host.model.repository = service.preset->model;
  return host;
}

}  // namespace weir::api::smarter
