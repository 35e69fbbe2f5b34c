#pragma once

// What a node group says to its cloud.

#include "model/hardware.hpp"

namespace weir {

struct LaunchTemplate {
  std::string id;
  std::string name;
  std::string version;

  bool operator==(const LaunchTemplate&) const = default;
  static void describe(auto& field) {
    field("id", &LaunchTemplate::id, "Give this or the name.");
    field("name", &LaunchTemplate::name, "Give this or the id.");
    field("version", &LaunchTemplate::version, "A number, $Latest or $Default. Default: $Default.");
  }
};

struct Disk {
  std::optional<Bytes> size;
  std::string type;

  bool operator==(const Disk&) const = default;
  static void describe(auto& field) {
    field("size", &Disk::size, "In whole Gi. Default: the image's.");
    field("type", &Disk::type, "In the cloud's own words, such as gp3, pd-ssd or cloud_essd.");
  }
};

struct OwnershipTag {
  std::string key = "managed-by";
  std::string value = "weir";

  bool operator==(const OwnershipTag&) const = default;
  static void describe(auto& field) {
    field("key", &OwnershipTag::key, "The tag's key.");
    field("value", &OwnershipTag::value, "The tag's value.");
  }
};

struct AwsSettings {
  std::string region;
  std::string profile;
  std::string endpoint;
  std::string image_id;
  std::optional<LaunchTemplate> launch_template;
  std::vector<std::string> subnet_ids;
  std::vector<std::string> security_group_ids;
  std::string instance_profile;
  std::string key_name;
  std::optional<Disk> root_volume;
  std::optional<bool> public_ip;
  std::string instance_name;
  OwnershipTag ownership_tag;
  Labels tags;
  std::string placement_group;
  std::vector<std::string> capacity_reservation_ids;
  std::string log_group;
  std::string log_stream;

  bool operator==(const AwsSettings&) const = default;
  static void describe(auto& field) {
    field("region", &AwsSettings::region, "Such as us-east-1.", Use::Required);
    field("profile", &AwsSettings::profile,
          "A profile of the server's AWS configuration. Default: the standard chain of credentials.");
    field("endpoint", &AwsSettings::endpoint, "A URL to call instead of AWS's own.");
    field("imageId", &AwsSettings::image_id, "The AMI. Needed unless the launch template has one.");
    field("launchTemplate", &AwsSettings::launch_template, "What the other settings are laid over.");
    field("subnetIds", &AwsSettings::subnet_ids,
          "Each is a zone to buy in. Default: the template's subnet, or else the default VPC's.");
    field("securityGroupIds", &AwsSettings::security_group_ids, "Nodes need no open port.");
    field("instanceProfile", &AwsSettings::instance_profile, "The nodes' IAM profile, by name or ARN.");
    field("keyName", &AwsSettings::key_name, "A key pair for SSH.");
    field("rootVolume", &AwsSettings::root_volume, "It is deleted with its instance.");
    field("publicIp", &AwsSettings::public_ip, "Whether nodes get one. Default: as the subnet has it.");
    field("instanceName", &AwsSettings::instance_name, "The Name tag. Default: the node's name.");
    field("ownershipTag", &AwsSettings::ownership_tag,
          "On all that Weir creates, for IAM conditions and cost reports.");
    field("tags", &AwsSettings::tags, "More tags for instances and their volumes.");
    field("placementGroup", &AwsSettings::placement_group, "Its name.");
    field("capacityReservationIds", &AwsSettings::capacity_reservation_ids,
          "The capacity reservations and Capacity Blocks to launch into. Default, if purchase lists only "
          "such kinds: the launch template's.");
    field("logGroup", &AwsSettings::log_group, "A CloudWatch log group for the agent's log.");
    field("logStream", &AwsSettings::log_stream, "The stream in it. Default: the node's name.");
  }
};

struct GcpSettings {
  std::string project;
  std::vector<std::string> zones;
  std::string credentials_file;
  std::string endpoint;
  std::string image;
  Disk boot_disk;
  std::string network;
  std::string subnetwork;
  bool external_ip = true;
  std::vector<std::string> network_tags;
  Labels labels;
  std::string service_account;
  std::vector<std::string> scopes;
  std::string name_prefix = "weir-";
  Duration operation_timeout = 5min;

  bool operator==(const GcpSettings&) const = default;
  static void describe(auto& field) {
    field("project", &GcpSettings::project, "Its id.");
    field("zones", &GcpSettings::zones, "Those to buy in, such as us-central1-a.");
    field("credentialsFile", &GcpSettings::credentials_file,
          "The path of a service account's key on the server. Default: application default credentials.");
    field("endpoint", &GcpSettings::endpoint, "A URL to call instead of https://compute.googleapis.com.");
    field("image", &GcpSettings::image, "For the boot disk, such as projects/P/global/images/family/F.");
    field("bootDisk", &GcpSettings::boot_disk, "It is deleted with its instance.");
    field("network", &GcpSettings::network, "A name or a path. Default: the subnetwork's, or default.");
    field("subnetwork", &GcpSettings::subnetwork, "A name or a path.");
    field("externalIp", &GcpSettings::external_ip, "Whether nodes get one.");
    field("networkTags", &GcpSettings::network_tags, "For firewall rules.");
    field("labels", &GcpSettings::labels, "For instances and their disks.");
    field("serviceAccount", &GcpSettings::service_account,
          "The nodes' own, by its email address. A node that is cut off needs one to delete itself.");
    field("scopes", &GcpSettings::scopes, "Of that account. Default: cloud-platform.");
    field("namePrefix", &GcpSettings::name_prefix, "What instances' names start with.");
    field("operationTimeout", &GcpSettings::operation_timeout,
          "An instance whose creation has taken longer than this is deleted.");
  }
};

struct AlibabaSettings {
  std::string region;
  std::string profile;
  std::string endpoint;
  std::string image_id;
  std::optional<LaunchTemplate> launch_template;
  std::vector<std::string> vswitch_ids;
  std::vector<std::string> security_group_ids;
  std::string ram_role;
  std::string key_name;
  std::optional<Disk> system_disk;
  int public_bandwidth = 0;
  Labels tags;

  bool operator==(const AlibabaSettings&) const = default;
  static void describe(auto& field) {
    field("region", &AlibabaSettings::region, "Such as ap-southeast-1.", Use::Required);
    field("profile", &AlibabaSettings::profile,
          "A profile of the server's Alibaba Cloud configuration. Default: the chain of credentials.");
    field("endpoint", &AlibabaSettings::endpoint, "A URL to call instead of the region's own.");
    field("imageId", &AlibabaSettings::image_id, "Needed unless the launch template has one.");
    field("launchTemplate", &AlibabaSettings::launch_template, "What the other settings are laid over.");
    field("vSwitchIds", &AlibabaSettings::vswitch_ids, "Each is a zone to buy in.");
    field("securityGroupIds", &AlibabaSettings::security_group_ids, "Nodes need no open port.");
    field("ramRole", &AlibabaSettings::ram_role,
          "The nodes' own. A node that is cut off needs one to delete itself.");
    field("keyName", &AlibabaSettings::key_name, "A key pair for SSH.");
    field("systemDisk", &AlibabaSettings::system_disk, "It is released with its instance.");
    field("publicBandwidth", &AlibabaSettings::public_bandwidth,
          "In Mbit/s. With more than 0, nodes get a public address.");
    field("tags", &AlibabaSettings::tags, "More tags for instances.");
  }
};

/// The label, and the taint, that mark a node as one of a managed group's. Their value is the group's name.
inline constexpr const char* kNodeGroupLabel = "weir/node-group";

struct EksSettings {
  std::string region;
  std::string profile;
  std::string endpoint;
  std::string cluster;
  std::string node_role;
  std::vector<std::string> subnet_ids;
  std::string ami_type;
  Bytes disk_size = gibibytes(100);
  Labels tags;

  bool operator==(const EksSettings&) const = default;
  static void describe(auto& field) {
    field("region", &EksSettings::region, "Such as us-east-1. It cannot be changed.", Use::Required);
    field("profile", &EksSettings::profile,
          "A profile of the server's AWS configuration. Default: the standard chain of credentials.");
    field("endpoint", &EksSettings::endpoint, "A URL to call instead of AWS's own.");
    field("cluster", &EksSettings::cluster, "Its name in EKS. It cannot be changed.", Use::Required);
    field("nodeRole", &EksSettings::node_role, "The ARN of the nodes' IAM role.", Use::Required);
    field("subnetIds", &EksSettings::subnet_ids, "Best of one zone. Default: the cluster's.");
    field("amiType", &EksSettings::ami_type,
          "Default: Amazon Linux 2023 for the type's architecture, with NVIDIA's drivers if it has GPUs.");
    field("diskSize", &EksSettings::disk_size, "Of each node, in whole Gi.");
    field("tags", &EksSettings::tags, "More tags for the node group. EKS does not pass them to instances.");
  }
};

/// Each checks its settings by themselves, against its cloud's limits.
Result<> check(const AwsSettings& aws);
Result<> check(const EksSettings& eks);
Result<> check(const GcpSettings& gcp);
Result<> check(const AlibabaSettings& alibaba);

enum class ProviderKind : std::uint8_t;

/// Refuses those that would undo what keeps Weir from leaking an instance, or from buying two.
Result<> check_extra_params(const Labels& params, ProviderKind provider);

}  // namespace weir
