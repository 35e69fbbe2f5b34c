#include "model/service.hpp"

#include "model/presets.hpp"
#include "model/text.hpp"

namespace weir {
namespace {

constexpr int kMostReplicas = 256;
constexpr int kLastPort = 65'535;

Result<> check(const HealthCheck& check) {
  const auto is_plain = [](char letter) { return letter > ' ' && letter < '\x7f'; };
  if (!check.path.empty() && (!check.path.starts_with('/') || !std::ranges::all_of(check.path, is_plain)))
    return fail_at("spec.healthCheck.path", "write it as in a URL, like /health");
  if (check.period < 100ms) return fail_at("spec.healthCheck.period", "must be at least 100ms");
  if (check.timeout == 0ms) return fail_at("spec.healthCheck.timeout", "must be more than 0");
  if (check.failures < 1) return fail_at("spec.healthCheck.failures", "must be at least 1");
  if (check.startup_timeout == 0ms) return fail_at("spec.healthCheck.startupTimeout", "must be more than 0");
  return {};
}

Result<> check(const ModelVolume& volume, int replicas) {
  constexpr std::size_t kLongestName = 253;
  if (volume.size == Bytes()) return fail_at("spec.volume.size", "must be more than 0");
  if (replicas > 1 && volume.access_mode == AccessMode::ReadWriteOnce)
    return fail_at("spec.volume.accessMode", "several replicas need ReadWriteMany or ReadOnlyMany");
  if (!volume.mount_path.starts_with('/'))
    return fail_at("spec.volume.mountPath", "must be an absolute path");
  if (!volume.existing_claim.empty() &&
      (!volume.retain || !volume.storage_class.empty() || volume.size != ModelVolume{}.size))
    return fail_at("spec.volume.existingClaim",
                   "Weir leaves it as it is; remove size, storageClass and retain");
  WEIR_TRY(check_text(volume.mount_path, kLongestName, "spec.volume.mountPath"));
  WEIR_TRY(check_text(volume.storage_class, kLongestName, "spec.volume.storageClass"));
  return check_text(volume.existing_claim, kLongestName, "spec.volume.existingClaim");
}

}  // namespace

Result<> complete(ServiceSpec& spec) {
  if (spec.replicas < 0 || spec.replicas > kMostReplicas)
    return fail_at("spec.replicas", "must be from 0 to {}", kMostReplicas);
  if (spec.port && (*spec.port < 1 || *spec.port > kLastPort))
    return fail_at("spec.port", "must be from 1 to {}", kLastPort);
  WEIR_TRY(check(spec.health_check));
  if (spec.volume) WEIR_TRY(check(*spec.volume, spec.replicas));
  if (spec.preset) WEIR_TRY(check_preset(spec));
  // Its fields have a job's names.
  JobSpec job = job_of(spec);
  return complete(job);
}

JobSpec job_of(const ServiceSpec& spec) {
  JobSpec job{.command = spec.command,
              .pool = spec.pool,
              .workspace = spec.workspace,
              .priority = spec.priority,
              .gpus = spec.gpus,
              .cpus = spec.cpus,
              .memory = spec.memory,
              .node_selector = spec.node_selector,
              .preemptible = spec.preemptible,
              .grace = spec.grace,
              .directory = spec.directory,
              .env = spec.env,
              .node_group = spec.node_group,
              .image = spec.image,
              .mounts = spec.mounts,
              .shm_size = spec.shm_size,
              .secrets = spec.secrets};
  if (spec.preset) apply_preset(*spec.preset, job);
  return job;
}

std::string health_path(const ServiceSpec& spec) {
  if (!spec.health_check.path.empty() || !spec.preset) return spec.health_check.path;
  return std::string(health_path(spec.preset->engine));
}

}  // namespace weir
