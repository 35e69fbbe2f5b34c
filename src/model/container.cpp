#include "model/container.hpp"

#include "model/paths.hpp"
#include "model/resource.hpp"
#include "model/text.hpp"

namespace weir {

Result<Mount> TextForm<Mount>::parse(std::string_view text) {
  std::vector<std::string_view> parts = split(text, ':');
  Mount mount{.read_only = parts.size() > 1 && parts.back() == "ro"};
  if (parts.size() > 1 && (parts.back() == "ro" || parts.back() == "rw")) parts.pop_back();
  // Each tool reads commas and quotes in a mount in a way of its own.
  const bool is_plain = text.find_first_of(",\"") == std::string_view::npos && printable(text) == text;
  const auto source = normal_path(parts.front());
  const auto target = normal_path(parts.back());
  if (parts.size() > 2 || !is_plain || !source || !target || !source->starts_with('/') ||
      !target->starts_with('/')) {
    return fail(ErrorCode::Invalid,
                "{} is not a mount; write SOURCE[:TARGET][:ro] with absolute paths, and without .. or commas",
                in_quotes(text));
  }
  mount.source = *source;
  mount.target = *target;
  return mount;
}

std::string TextForm<Mount>::print(const Mount& mount) {
  return fmt::format("{}{}{}", mount.source, mount.target == mount.source ? "" : ":" + mount.target,
                     mount.read_only ? ":ro" : "");
}

Result<> check(const ContainerSettings& settings, const std::string& field) {
  constexpr std::size_t kLongestScript = 64 << 10;
  WEIR_TRY(check_text(settings.runtime, kLongestPath, field + ".runtime"));
  WEIR_TRY(check_text(settings.network, kLongestPath, field + ".network"));
  WEIR_TRY(check_text(settings.startup_script, kLongestScript, field + ".startupScript"));
  for (const std::string& argument : settings.arguments)
    WEIR_TRY(check_text(argument, kLongestPath, field + ".arguments"));
  if (settings.network.empty()) return fail_at(field + ".network", "name one, such as host");
  if (settings.shm_size == Bytes()) return fail_at(field + ".shmSize", "must be more than 0");
  if (settings.tool == ContainerTool::Apptainer && !settings.runtime.empty())
    return fail_at(field + ".runtime", "Apptainer has no choice of runtime");
  for (const Mount& allowed : settings.allowed_mounts) {
    if (allowed.target != allowed.source)
      return fail_at(field + ".allowedMounts", "write {} alone: each job chooses its target", allowed.source);
  }
  return {};
}

Result<> check_image(std::string_view image, std::string field) {
  WEIR_TRY(check_text(image, kLongestPath, field));
  if (image.starts_with('-') || image.contains(' ') || printable(image) != image)
    return fail_at(std::move(field), "{} is not the name of an image", in_quotes(image));
  return {};
}

bool allows(const ContainerSettings& settings, const Mount& mount) {
  return std::ranges::any_of(settings.allowed_mounts, [&](const Mount& allowed) {
    return is_under(mount.source, allowed.source) && (mount.read_only || !allowed.read_only);
  });
}

}  // namespace weir
