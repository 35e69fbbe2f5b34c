#pragma once

// What a service's replicas need besides a command.

#include "model/units.hpp"

namespace weir {

struct HealthCheck {
  std::string path;
  Duration period = 10s;
  Duration timeout = 5s;
  int failures = 3;
  Duration startup_timeout = 1h;

  bool operator==(const HealthCheck&) const = default;
  static void describe(auto& field) {
    field("path", &HealthCheck::path,
          "A GET of it must answer 2xx or 3xx. Default: the preset's; without one, the port need only accept "
          "a connection.");
    field("period", &HealthCheck::period, "Between checks.");
    field("timeout", &HealthCheck::timeout, "For each.");
    field("failures", &HealthCheck::failures, "After this many in a row, the replica is replaced.");
    field("startupTimeout", &HealthCheck::startup_timeout, "How long a new replica has to pass its first.");
  }
};

enum class AccessMode : std::uint8_t { ReadWriteOnce, ReadWriteMany, ReadOnlyMany };
constexpr auto names(AccessMode /*tag*/) {
  return words("ReadWriteOnce", "ReadWriteMany", "ReadOnlyMany");
}

/// Where a service on Kubernetes keeps its model's weights, so that a new replica need not fetch them again.
struct ModelVolume {
  Bytes size = gibibytes(50);
  AccessMode access_mode = AccessMode::ReadWriteOnce;
  std::string storage_class;
  std::string existing_claim;
  bool retain = true;
  std::string mount_path = "/models";

  bool operator==(const ModelVolume&) const = default;
  static void describe(auto& field) {
    field("size", &ModelVolume::size, "Of the claim that Weir makes.");
    field("accessMode", &ModelVolume::access_mode, "ReadWriteOnce allows one replica.");
    field("storageClass", &ModelVolume::storage_class, "Default: the cluster's.");
    field("existingClaim", &ModelVolume::existing_claim, "A claim to use instead. Weir never deletes it.");
    field("retain", &ModelVolume::retain, "Whether the claim outlives the service.");
    field("mountPath", &ModelVolume::mount_path, "Where replicas see it. The presets' caches go there.");
  }
};

}  // namespace weir
