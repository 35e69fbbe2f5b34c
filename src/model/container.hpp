#pragma once

// How a job with an image runs.

#include <optional>
#include <string>
#include <vector>

#include "model/units.hpp"

namespace weir {

/// A directory or file of the node, as a container sees it. Both paths are absolute and normal.
struct Mount {
  std::string source;
  std::string target;
  bool read_only = false;

  bool operator==(const Mount&) const = default;
};

/// SOURCE[:TARGET][:ro].
template <>
struct TextForm<Mount> {
  static constexpr std::string_view kName = "mount";
  static constexpr std::string_view kExample = "/data/imagenet:/imagenet:ro";
  static Result<Mount> parse(std::string_view text);
  static std::string print(const Mount& mount);
};

enum class ContainerTool : std::uint8_t { Auto, Docker, Podman, Apptainer };
constexpr auto names(ContainerTool /*tag*/) {
  return words("auto", "docker", "podman", "apptainer");
}

/// What a pool's operator decides about containers.
struct ContainerSettings {
  ContainerTool tool = ContainerTool::Auto;
  std::string runtime;
  std::string network = "host";
  std::vector<Mount> mounts;
  std::vector<Mount> allowed_mounts;
  std::optional<Bytes> shm_size;
  std::string startup_script;
  std::vector<std::string> arguments;

  bool operator==(const ContainerSettings&) const = default;
  static void describe(auto& field) {
    field("tool", &ContainerSettings::tool,
          "What runs images. auto: the first of docker, podman and apptainer that works on the node.");
    field("runtime", &ContainerSettings::runtime,
          "The OCI runtime, such as nvidia. Default: the tool's own.");
    field("network", &ContainerSettings::network, "host, none, or the name of one of the tool's networks.");
    field("mounts", &ContainerSettings::mounts, "What every container gets.");
    field("allowedMounts", &ContainerSettings::allowed_mounts,
          "Directories under which a job may mount what it likes. With :ro, only to read. A job's own "
          "directory is mounted if it lies under one.");
    field("shmSize", &ContainerSettings::shm_size,
          "Of /dev/shm, for jobs that state none. Default: half of the job's memory.");
    field("startupScript", &ContainerSettings::startup_script,
          "Sourced by /bin/sh in each container, as the job's account, before its command.");
    field("arguments", &ContainerSettings::arguments, "More arguments for the tool's run command.");
  }
};

/// Checks what the manifest gives in `field`.
Result<> check(const ContainerSettings& settings, const std::string& field);

/// Checks a name that the manifest gives in `field`.
Result<> check_image(std::string_view image, std::string field);

/// Whether the settings let a job have this mount, going by the names of the paths alone.
bool allows(const ContainerSettings& settings, const Mount& mount);

}  // namespace weir
