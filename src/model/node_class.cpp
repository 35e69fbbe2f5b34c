#include "model/node_class.hpp"

namespace weir {
namespace {

constexpr std::size_t kMostVolumes = 16;

/// A cloud's names for what a class passes on as extraParams.
struct ParameterNames {
  std::string_view volume;
  std::string_view device;
  std::string_view size;
  std::string_view type;
  std::string_view encrypted;
  std::string_view hop_limit;
};

constexpr ParameterNames kOnAws{.volume = "BlockDeviceMapping",
                                .device = "DeviceName",
                                .size = "Ebs.VolumeSize",
                                .type = "Ebs.VolumeType",
                                .encrypted = "Ebs.Encrypted",
                                .hop_limit = "MetadataOptions.HttpPutResponseHopLimit"};
constexpr ParameterNames kOnAlibaba{.volume = "DataDisk",
                                    .device = "Device",
                                    .size = "Size",
                                    .type = "Category",
                                    .encrypted = "Encrypted",
                                    .hop_limit = "HttpPutResponseHopLimit"};

template <class T>
void fill(T& own, const T& shared) {
  if (own == T{}) own = shared;
}

void fill_common(auto& cloud, const NodeClassSpec& node_class) {
  fill(cloud.image_id, node_class.image_id);
  fill(cloud.launch_template, node_class.launch_template);
  fill(cloud.security_group_ids, node_class.security_group_ids);
  cloud.tags.insert(node_class.tags.begin(), node_class.tags.end());
}

/// Volumes are a list, so a group that describes any of its own takes none of the class's.
void fill_volumes(Labels& params, const NodeClassSpec& node_class, const ParameterNames& names) {
  if (std::ranges::any_of(params, [&](const auto& each) { return each.first.starts_with(names.volume); }))
    return;
  for (int number = 0; const Volume& volume : node_class.volumes) {
    const auto set = [&, prefix = fmt::format("{}.{}", names.volume, ++number)](std::string_view name,
                                                                                const auto& value) {
      params[fmt::format("{}.{}", prefix, name)] = fmt::format("{}", value);
    };
    set(names.device, volume.device);
    if (volume.size) set(names.size, volume.size->units() / gibibytes(1).units());
    if (!volume.type.empty()) set(names.type, volume.type);
    if (volume.encrypted) set(names.encrypted, *volume.encrypted);
  }
}

}  // namespace

Result<> complete(NodeClassSpec& spec) {
  constexpr int kMostHops = 64;
  constexpr std::size_t kLargestScript = 16 << 10;
  if (spec.volumes.size() > kMostVolumes)
    return fail_at("spec.volumes", "at most {} are allowed", kMostVolumes);
  for (std::size_t index = 0; index < spec.volumes.size(); ++index) {
    const std::optional<Bytes>& size = spec.volumes[index].size;
    if (size && (*size == Bytes() || size->units() % gibibytes(1).units() != 0))
      return fail_at(fmt::format("spec.volumes[{}].size", index),
                     "must be a whole number of Gi, such as 200Gi");
  }
  if (spec.metadata_hop_limit && (*spec.metadata_hop_limit < 1 || *spec.metadata_hop_limit > kMostHops))
    return fail_at("spec.metadataHopLimit", "must be from 1 to {}", kMostHops);
  return check_text(spec.startup_script, kLargestScript, "spec.startupScript");
}

NodeGroupSpec with_class(NodeGroupSpec group, const NodeClassSpec& node_class) {
  if (group.aws) {
    fill_common(*group.aws, node_class);
    fill(group.aws->subnet_ids, node_class.subnet_ids);
    fill(group.aws->instance_profile, node_class.instance_profile);
  } else {
    fill_common(group.alibaba.value(), node_class);
    fill(group.alibaba->vswitch_ids, node_class.subnet_ids);
    fill(group.alibaba->ram_role, node_class.instance_profile);
  }
  const ParameterNames& names = group.aws ? kOnAws : kOnAlibaba;
  if (!group.aws || !group.aws->root_volume) fill_volumes(group.extra_params, node_class, names);
  if (node_class.metadata_hop_limit)
    group.extra_params.emplace(names.hop_limit, std::to_string(*node_class.metadata_hop_limit));
  if (!node_class.startup_script.empty()) {
    group.lifecycle = group.lifecycle.value_or(Lifecycle{});
    std::vector<LifecycleScript>& scripts = group.lifecycle->node_bootstrapped;
    scripts.insert(scripts.begin(), {.name = "node class", .text = node_class.startup_script});
  }
  return group;
}

Result<> check_with_class(const NodeGroupSpec& group, const NodeClassSpec& node_class) {
  NodeGroupSpec whole = with_class(group, node_class);
  whole.node_class.clear();
  return complete(whole);
}

}  // namespace weir
