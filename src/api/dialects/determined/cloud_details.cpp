#include "api/dialects/determined/cloud_details.hpp"

#include <ranges>

#include "model/text.hpp"

namespace weir::api::determined {
namespace {

/// 0 stands for the image's own size.
std::int64_t gibibytes_of(const Disk& disk) {
  return disk.size.value_or(Bytes()).units() / gibibytes(1).units();
}

}  // namespace

std::string instance_types_of(const NodeGroupSpec& group) {
  return join(group.instance_types | std::views::transform(&InstanceType::name), ",");
}

bool is_preemptible(const NodeGroupSpec& group) {
  return std::ranges::any_of(group.purchase, is_interruptible);
}

Json aws_details(const NodeGroupSpec& group) {
  if (!group.aws) return Json::absent();
  const AwsSettings& aws = *group.aws;
  const std::optional<Money> max_price = group.spot.value_or(SpotSettings{}).max_price;
  std::vector<Json> tags;
  for (const auto& [key, value] : aws.tags) tags.push_back(Json::map({{"key", key}, {"value", value}}));
  return Json::map({{"region", aws.region},
                    {"rootVolumeSize", gibibytes_of(aws.root_volume.value_or(Disk{}))},
                    {"imageId", aws.image_id},
                    {"tagKey", aws.ownership_tag.key},
                    {"tagValue", aws.ownership_tag.value},
                    {"instanceName", aws.instance_name},
                    {"sshKeyName", aws.key_name},
                    {"publicIp", aws.public_ip.value_or(false)},
                    {"subnetId", join(aws.subnet_ids, ",")},
                    {"securityGroupId", join(aws.security_group_ids, ",")},
                    {"iamInstanceProfileArn", aws.instance_profile},
                    {"instanceType", instance_types_of(group)},
                    {"logGroup", aws.log_group},
                    {"logStream", aws.log_stream},
                    {"spotEnabled", std::ranges::count(group.purchase, Purchase::Spot) > 0},
                    {"spotMaxPrice", max_price ? to_text(*max_price) : "OnDemand"},
                    {"customTags", tags}});
}

Json gcp_details(const NodeGroupSpec& group, std::string_view installation) {
  if (!group.gcp) return Json::absent();
  const GcpSettings& gcp = *group.gcp;
  const InstanceType& type = group.instance_types.front();
  // Determined has room for one label. Every instance has Weir's own.
  const auto [key, value] =
      gcp.labels.empty() ? Labels::value_type("weir-installation", installation) : *gcp.labels.begin();
  return Json::map({{"project", gcp.project},
                    {"zone", join(gcp.zones, ",")},
                    {"bootDiskSize", gibibytes_of(gcp.boot_disk)},
                    {"bootDiskSourceImage", gcp.image},
                    {"labelKey", key},
                    {"labelValue", value},
                    {"namePrefix", gcp.name_prefix},
                    {"network", gcp.network},
                    {"subnetwork", gcp.subnetwork},
                    {"externalIp", gcp.external_ip},
                    {"networkTags", gcp.network_tags},
                    {"serviceAccountEmail", gcp.service_account},
                    {"serviceAccountScopes", gcp.scopes},
                    {"machineType", instance_types_of(group)},
                    {"gpuType", type.accelerator.empty() ? type.gpus.model : type.accelerator},
                    {"gpuNum", type.gpus.count},
                    {"preemptible", is_preemptible(group)},
                    {"operationTimeoutPeriod", gcp.operation_timeout / 1s}});
}

}  // namespace weir::api::determined
