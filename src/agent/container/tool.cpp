#include "agent/container/tool.hpp"

#include <algorithm>

#include "agent/order.hpp"
#include "agent/state_directory.hpp"
#include "agent/visible_gpus.hpp"
#include "model/text.hpp"
#include "os/process.hpp"

namespace weir::agent::container {
namespace {

using Words = std::vector<std::string>;

constexpr Duration kToolTimeout = 30s;
constexpr std::string_view kLabel = "weir.attempt";
constexpr std::string_view kRegistryScheme = "docker://";

void add(Words& words, std::initializer_list<std::string> more) {
  words.insert(words.end(), more);
}

/// Gives its output.
Result<std::string> ask(const Words& command) {
  os::Captured captured = WEIR_TRY(os::run_command(command, kToolTimeout));
  if (captured.exit_code == 0) return std::move(captured.output);
  return fail(ErrorCode::Unavailable, "`{} {}` failed: {}", command[0], command[1],
              printable(split(trim(captured.errors), '\n').back()));
}

Result<Words> containers_with(Tool tool, std::string_view mark) {
  const std::string listing = WEIR_TRY(ask(
      {to_text(tool.kind), "ps", "--all", "--quiet", "--filter", fmt::format("label={}={}", kLabel, mark)}));
  Words ids;
  for (const std::string_view line : split(listing, '\n')) {
    if (!line.empty()) ids.emplace_back(line);
  }
  return ids;
}

Result<> check_works(Tool tool) {
  if (tool.is_engine()) {
    WEIR_TRY(containers_with(tool, "none"));
  } else {
    WEIR_TRY(ask({to_text(tool.kind), "--version"}));
  }
  return {};
}

bool is_path(std::string_view image) {
  return image.starts_with('/') || image.starts_with('.') ||
         (image.ends_with(".sif") && !image.contains(':'));
}

/// Podman would read any of these from the node, with the agent's rights.
bool is_from_registry(std::string_view image) {
  constexpr auto kTransports = words("containers-storage", "dir", "docker-archive", "docker-daemon", "oci",
                                     "oci-archive", "ostree", "sif", "tarball", "atomic");
  if (image.starts_with(kRegistryScheme)) image.remove_prefix(kRegistryScheme.size());
  const bool has_transport =
      image.contains(':') && std::ranges::count(kTransports, image.substr(0, image.find(':'))) > 0;
  return !image.empty() && !image.starts_with('-') && !is_path(image) && !image.contains(":/") &&
         !has_transport;
}

Result<> check_takes(Tool tool, const std::string& image) {
  if (!tool.is_engine() || is_from_registry(image)) return {};
  return fail(ErrorCode::Forbidden,
              "{} takes only a registry's name for an image, and not {}, since it would read that with the "
              "agent's rights",
              tool.kind, in_quotes(image));
}

void add_mounts(Words& words, const std::vector<Mount>& mounts) {
  for (const Mount& mount : mounts) {
    add(words, {"--mount", fmt::format("type=bind,source={},destination={}{}", mount.source, mount.target,
                                       mount.read_only ? ",readonly" : "")});
  }
}

void add_account(Words& words, Tool tool, const Wishes& wishes) {
  // An image could hold a set-user-ID shell, and root in a container is root to what is mounted there.
  add(words, {"--user", fmt::format("{}:{}", wishes.uid, wishes.gid), "--security-opt", "no-new-privileges"});
  if (wishes.uid != 0) add(words, {"--cap-drop", "ALL"});
  if (tool.kind == ContainerTool::Podman && !wishes.agent_is_root) return add(words, {"--userns", "keep-id"});
  add(words, {"--userns", "host"});
  for (const std::int64_t group : wishes.groups) add(words, {"--group-add", std::to_string(group)});
}

void add_gpus(Words& words, Tool tool, const message::Start& start) {
  const std::optional<GpuVendor> vendor = vendor_of(start.gpus);
  Words uuids;
  for (const Device& gpu : start.gpus) {
    if (vendor == GpuVendor::Nvidia) uuids.push_back(gpu.uuid);
    if (vendor != GpuVendor::Amd) continue;
    for (const std::string& file : gpu.files) add(words, {"--device", file});
  }
  if (vendor == GpuVendor::Amd) add(words, {"--device", "/dev/kfd"});

  // NVIDIA's runtime goes by this variable, and its images set it to "all".
  add(words, {"--env", "NVIDIA_VISIBLE_DEVICES=" + (uuids.empty() ? "void" : join(uuids, ","))});
  if (uuids.empty() || start.container->settings.runtime.contains("nvidia")) return;
  if (tool.kind == ContainerTool::Docker)
    return add(words, {"--gpus", fmt::format("\"device={}\"", join(uuids, ","))});
  for (const std::string& uuid : uuids) add(words, {"--device", "nvidia.com/gpu=" + uuid});
}

void add_limits(Words& words, const message::Start& start, const Wishes& wishes) {
  const std::string memory = std::to_string(start.memory.units());
  if (wishes.limits_memory) add(words, {"--memory", memory, "--memory-swap", memory});
  if (wishes.limits_cpus) add(words, {"--cpus", to_text(start.cpus)});
  const message::Container& container = start.container.value();
  const Bytes shm =
      container.shm_size.value_or(container.settings.shm_size.value_or(start.memory.part(1, 2)));
  if (shm > Bytes()) add(words, {"--shm-size", std::to_string(shm.units())});
  // Podman's default is too few threads for a node's worth of data loaders.
  if (wishes.agent_is_root) add(words, {"--pids-limit", "-1"});
  if (wishes.locks_any_memory) add(words, {"--ulimit", "memlock=-1:-1"});
  if (wishes.has_infiniband) add(words, {"--device", kInfinibandDevices});
}

Words engine_command(Tool tool, const message::Start& start, const Wishes& wishes) {
  const ContainerSettings& settings = start.container->settings;
  Words words{to_text(tool.kind), "run", "--rm", "--label", fmt::format("{}={}", kLabel, wishes.mark)};
  // Relabelling for SELinux would change the files of shared file systems.
  add(words, {"--log-driver", "none", "--no-healthcheck", "--security-opt", "label=disable"});
  add(words, {"--network", settings.network, "--env", fmt::format("{}={}", kMarkVariable, wishes.mark)});
  if (!settings.runtime.empty()) add(words, {"--runtime", settings.runtime});
  add_account(words, tool, wishes);
  add_gpus(words, tool, start);
  add_limits(words, start, wishes);
  add_mounts(words, wishes.mounts);
  words.insert(words.end(), settings.arguments.begin(), settings.arguments.end());

  const std::string& image = start.container->image;
  add(words, {"--entrypoint", wishes.command.front(),
              image.starts_with(kRegistryScheme) ? image.substr(kRegistryScheme.size()) : image});
  words.insert(words.end(), wishes.command.begin() + 1, wishes.command.end());
  return words;
}

Result<Words> apptainer_command(const message::Start& start, const Wishes& wishes) {
  const message::Container& container = start.container.value();
  const ContainerSettings& settings = container.settings;
  if (container.shm_size || settings.shm_size) {
    return fail(ErrorCode::Invalid, "Apptainer cannot honour {}: its containers share the node's /dev/shm",
                container.shm_size ? "--shm-size" : "the pool's container.shmSize");
  }
  if (!settings.runtime.empty())
    return fail(ErrorCode::Invalid,
                "Apptainer cannot honour the pool's container.runtime: it has only its own");

  Words words{"apptainer", "exec",  "--cleanenv", "--no-eval",  "--no-privs",
              "--pid",     "--ipc", "--no-init",  "--no-mount", "home,cwd,hostfs"};
  add(words, {"--env", fmt::format("{}={}", kMarkVariable, wishes.mark)});
  if (settings.network != "host") add(words, {"--net", "--network", settings.network});
  if (const auto vendor = vendor_of(start.gpus)) add(words, {vendor == GpuVendor::Amd ? "--rocm" : "--nv"});
  add_mounts(words, wishes.mounts);
  words.insert(words.end(), settings.arguments.begin(), settings.arguments.end());

  const std::string& image = container.image;
  if (is_path(image)) {
    words.push_back(image.starts_with('/') ? image : start.directory + '/' + image);
  } else {
    words.push_back(is_from_registry(image) && !image.contains("://") ? std::string(kRegistryScheme) + image
                                                                      : image);
  }
  words.insert(words.end(), wishes.command.begin(), wishes.command.end());
  return words;
}

}  // namespace

Result<Tool> Tool::choose(const message::Container& container) {
  Words reasons;
  for (const ContainerTool kind : {ContainerTool::Docker, ContainerTool::Podman, ContainerTool::Apptainer}) {
    if (container.settings.tool != ContainerTool::Auto && container.settings.tool != kind) continue;
    const Tool tool{.kind = kind};
    Result<> fits = check_works(tool);
    if (fits) fits = check_takes(tool, container.image);
    if (fits) return tool;
    reasons.push_back(fits.error().message);
  }
  return fail(ErrorCode::Unavailable, "nothing on this node can run the image: {}", join(reasons, "; "));
}

Result<> Tool::remove(std::string_view mark) const {
  const Words ids = WEIR_TRY(containers_with(*this, mark));
  if (ids.empty()) return {};
  Words command{to_text(kind), "rm", "--force", "--volumes"};
  if (kind == ContainerTool::Podman) add(command, {"--time", "0"});
  command.insert(command.end(), ids.begin(), ids.end());
  // It fails if the engine is removing them by itself.
  const Result<std::string> removed = ask(command);
  if (WEIR_TRY(containers_with(*this, mark)).empty()) return {};
  return removed ? fail(ErrorCode::Unavailable, "{} still lists it", kind) : Failure(removed.error());
}

Result<Words> run_command_for(Tool tool, const message::Start& start, const Wishes& wishes) {
  if (!tool.is_engine()) return apptainer_command(start, wishes);
  WEIR_TRY(check_takes(tool, start.container->image));
  return engine_command(tool, start, wishes);
}

}  // namespace weir::agent::container
