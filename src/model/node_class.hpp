#pragma once

#include "model/node_group.hpp"

namespace weir {

struct Volume {
  std::string device;
  std::optional<Bytes> size;
  std::string type;
  std::optional<bool> encrypted;

  bool operator==(const Volume&) const = default;
  static void describe(auto& field) {
    field("device", &Volume::device, "Such as /dev/xvda. On AWS, the image's root device is its root volume.",
          Use::Required);
    field("size", &Volume::size, "In whole Gi. Default: the image's.");
    field("type", &Volume::type, "In the cloud's own words, such as gp3 or cloud_essd.");
    field("encrypted", &Volume::encrypted, "Default: as the account has it.");
  }
};

/// Launch settings that several groups share. Each gives way to a group's own.
struct NodeClassSpec {
  static constexpr std::string_view kKind = "NodeClass";

  std::string image_id;
  std::optional<LaunchTemplate> launch_template;
  std::vector<std::string> subnet_ids;
  std::vector<std::string> security_group_ids;
  std::string instance_profile;
  Labels tags;
  std::vector<Volume> volumes;
  std::optional<int> metadata_hop_limit;
  std::string startup_script;

  bool operator==(const NodeClassSpec&) const = default;
  static void describe(auto& field) {
    field("imageId", &NodeClassSpec::image_id, "What nodes boot.");
    field("launchTemplate", &NodeClassSpec::launch_template, "What the other settings are laid over.");
    field("subnetIds", &NodeClassSpec::subnet_ids, "On Alibaba Cloud, vSwitches.");
    field("securityGroupIds", &NodeClassSpec::security_group_ids, "Nodes need no open port.");
    field("instanceProfile", &NodeClassSpec::instance_profile, "On Alibaba Cloud, the RAM role.");
    field("tags", &NodeClassSpec::tags, "For instances, besides the group's.");
    field("volumes", &NodeClassSpec::volumes, "Each is deleted with its instance.");
    field("metadataHopLimit", &NodeClassSpec::metadata_hop_limit,
          "How far the answers of the metadata service travel.");
    field("startupScript", &NodeClassSpec::startup_script,
          "Runs at a node's first boot, before the group's nodeBootstrapped scripts.");
  }
};

/// Checks `spec` by itself. Most of it depends on the cloud, and is checked with each group that names it.
Result<> complete(NodeClassSpec& spec);

/// The group's settings, with the class's laid under them.
NodeGroupSpec with_class(NodeGroupSpec group, const NodeClassSpec& node_class);

Result<> check_with_class(const NodeGroupSpec& group, const NodeClassSpec& node_class);

struct NodeClassStatus {
  static constexpr bool kPrintsEmptyFields = true;

  std::vector<std::string> node_groups;
  std::vector<std::string> not_acted_on;

  static void describe(auto& field) {
    field("nodeGroups", &NodeClassStatus::node_groups, "Those that name it.");
    field("notActedOn", &NodeClassStatus::not_acted_on, kNotActedOnDoc);
  }
};

using NodeClass = Declared<NodeClassSpec>;
using NodeClassResource = Resource<NodeClassSpec, NodeClassStatus>;

}  // namespace weir
