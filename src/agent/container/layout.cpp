#include "agent/container/layout.hpp"

#include <fcntl.h>

#include <algorithm>
#include <filesystem>

#include "model/paths.hpp"
#include "model/text.hpp"
#include "os/file.hpp"
#include "os/guise.hpp"

namespace weir::agent::container {
namespace {

Result<Binding> resolve(Mount mount, const std::optional<os::Account>& account, int flags = 0) {
  Result<os::Fd> handle = [&] {
    const os::Guise guise(account);
    return os::open_file(mount.source, O_PATH | flags);
  }();
  if (!handle) return Failure(handle.error());
  std::error_code error;
  const std::string source =
      std::filesystem::read_symlink(fmt::format("/proc/self/fd/{}", handle->get()), error);
  if (error) return os::fail_errno("follow", mount.source, error.value());
  mount.source = source;
  return Binding{.mount = std::move(mount), .handle = *std::move(handle)};
}

/// Settings whose `allowed_mounts` are these, as the node really has them.
ContainerSettings allowing(std::vector<Mount> mounts) {
  for (Mount& mount : mounts) {
    if (const Result<Binding> real = resolve(mount, std::nullopt)) mount.source = real->mount.source;
  }
  return {.allowed_mounts = std::move(mounts)};
}

/// The tools take a mount as a list with commas, and Weir's own must not be hidden.
bool can_be_mounted(const Mount& mount) {
  const std::string both = mount.source + mount.target;
  return both.find_first_of(",\"") == std::string::npos && printable(both) == both && mount.target != "/" &&
         !is_under(mount.target, kKitTarget);
}

Result<Binding> bind(const Mount& mount, const ContainerSettings& allowed,
                     const std::optional<os::Account>& account) {
  Binding binding = WEIR_TRY(resolve(mount, account));
  if (!allows(allowed, binding.mount)) {
    return fail(ErrorCode::Forbidden, "it leads to {}, which the pool's allowedMounts do not allow",
                in_quotes(binding.mount.source));
  }
  if (!can_be_mounted(binding.mount))
    return fail(ErrorCode::Invalid, "a mount cannot cover / or {}, or have a comma in its path", kKitTarget);
  return binding;
}

/// Nothing if the pool does not let it be mounted.
Result<std::optional<Binding>> bind_directory(const message::Start& start,
                                              const std::optional<os::Account>& account) {
  const ContainerSettings& settings = start.container->settings;
  std::vector<Mount> roots = settings.allowed_mounts;
  roots.insert(roots.end(), settings.mounts.begin(), settings.mounts.end());
  const bool is_upload = start.files && !start.files->upload.empty();

  // An upload needs no leave, so its account must not be able to put a link in its place.
  Result<Binding> binding =
      resolve({.source = start.directory}, account, O_DIRECTORY | (is_upload ? O_NOFOLLOW : 0));
  if (!binding) {
    const bool is_expected =
        is_upload || allows({.allowed_mounts = roots}, {.source = start.directory, .read_only = true});
    if (is_expected) return within("cannot mount the job's directory", std::move(binding).error());
    return std::nullopt;
  }
  Mount& mount = binding->mount;
  mount.target = normal_path(start.directory).value_or(mount.source);
  const ContainerSettings allowed = allowing(std::move(roots));
  mount.read_only = !is_upload && !allows(allowed, mount);
  if (!can_be_mounted(mount) || (!is_upload && !allows(allowed, mount))) return std::nullopt;
  return *std::move(binding);
}

}  // namespace

Result<Layout> lay_out(const message::Start& start, const std::optional<os::Account>& account) {
  const message::Container& container = start.container.value();
  const ContainerSettings allowed = allowing(container.settings.allowed_mounts);
  Layout layout;
  for (const Mount& mount : container.mounts) {
    Result<Binding> binding = bind(mount, allowed, account);
    if (!binding) return within(fmt::format("cannot mount {}", mount), std::move(binding).error());
    layout.bindings.push_back(*std::move(binding));
  }

  std::optional<Binding> directory = WEIR_TRY(bind_directory(start, account));
  const bool keeps_files = start.files && (!start.files->outputs.empty() || !start.files->checkpoint.empty());
  if (keeps_files && (!directory || directory->mount.read_only)) {
    return fail(ErrorCode::Invalid,
                "its outputs and checkpoint would be lost, since the pool's allowedMounts do not let a "
                "container write to its directory, {}; use --upload, or a --directory that they cover",
                in_quotes(start.directory));
  }
  if (!directory) return layout;

  const std::string& target = layout.directory.emplace(directory->mount.target);
  const bool is_there = std::ranges::count(container.mounts, target, &Mount::target) > 0 ||
                        std::ranges::count(container.settings.mounts, target, &Mount::target) > 0;
  if (!is_there) layout.bindings.push_back(*std::move(directory));
  return layout;
}

}  // namespace weir::agent::container
