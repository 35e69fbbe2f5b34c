#include "providers/aws/launch.hpp"

#include "auth/crypto.hpp"
#include "providers/aws/details.hpp"
#include "providers/cloud/cloud.hpp"
#include "providers/cloud/credential_sources.hpp"

namespace weir::providers::aws {
namespace {

const AwsSettings& settings_of(const Launch& launch) {
  return launch.request.settings.aws.value();
}

std::string detail_of(const Launch& launch, const char* key) {
  return value_of(launch.request.offer.details, key);
}

std::string max_price(const Launch& launch) {
  const std::optional<SpotSettings>& spot = launch.request.settings.spot;
  return spot && spot->max_price ? to_text(*spot->max_price) : "";
}

Labels tags_of(const Launch& launch) {
  const AwsSettings& aws = settings_of(launch);
  Labels tags = aws.tags;
  tags["Name"] = first_of({aws.instance_name, launch.request.node_name});
  tags[aws.ownership_tag.key] = aws.ownership_tag.value;
  lay_over(tags, own_tags(launch.request, std::string(launch.installation)));
  return tags;
}

void put_tag_specifications(Parameters& into, const std::map<std::string, Labels>& tags_by_resource) {
  std::vector<Parameters> specifications;
  for (const auto& [resource, tags] : tags_by_resource) {
    specifications.push_back({{"ResourceType", resource}});
    put_tags(specifications.back(), "Tag", tags);
  }
  put_records(into, "TagSpecification", specifications);
}

void tag_all(Parameters& machine, const Labels& tags) {
  std::map<std::string, Labels> by_resource;
  for (Parameters& specification : take_records(machine, "TagSpecification")) {
    for (Parameters& tag : take_records(specification, "Tag"))
      by_resource[specification["ResourceType"]][tag["Key"]] = tag["Value"];
  }
  for (const char* resource : {"instance", "volume", "network-interface"})
    lay_over(by_resource[resource], tags);
  put_tag_specifications(machine, by_resource);
}

/// Merges `mappings` by device, the later over the earlier, and makes each volume end with the instance.
void map_volumes(Parameters& machine, const Launch& launch, const std::vector<Parameters>& mappings) {
  const std::string root = detail_of(launch, detail::kRootDevice);
  const Labels sizes_in_image = form_decoded(detail_of(launch, detail::kImageVolumes));
  std::map<std::string, Parameters> by_device;
  for (const auto& [device, size] : sizes_in_image) by_device.try_emplace(device);
  for (const Parameters& mapping : mappings)
    lay_over(by_device[first_of({value_of(mapping, "DeviceName"), root})], mapping);

  std::vector<Parameters> merged;
  for (auto& [device, mapping] : by_device) {
    mapping["DeviceName"] = device;
    if (!mapping.contains("NoDevice") && !mapping.contains("VirtualName")) {
      mapping["Ebs.DeleteOnTermination"] = "true";
      if (!mapping.contains("Ebs.VolumeSize") && !mapping.contains("Ebs.SnapshotId"))
        put(mapping, "Ebs.VolumeSize", value_of(sizes_in_image, device));
    }
    merged.push_back(mapping);
  }
  put_records(machine, "BlockDeviceMapping", merged);
}

Parameters root_volume(const Disk& disk) {
  Parameters mapping;
  if (disk.size) mapping["Ebs.VolumeSize"] = std::to_string(disk.size->units() / gibibytes(1).units());
  put(mapping, "Ebs.VolumeType", disk.type);
  return mapping;
}

/// EC2 wants the subnet and the security groups on the network interfaces if any are described, and otherwise
/// on the instance. A fleet names the subnet itself.
void join_network(Parameters& machine, const Launch& launch) {
  const AwsSettings& aws = settings_of(launch);
  const std::string subnet = launch.needs_fleet() ? "" : detail_of(launch, detail::kSubnet);
  const auto attach = [&](Parameters& holder) {
    holder.erase("SubnetId");
    put(holder, "SubnetId", subnet);
    if (!aws.security_group_ids.empty()) take_list(holder, "SecurityGroupId");
    put_list(holder, "SecurityGroupId", aws.security_group_ids);
  };
  if (aws.public_ip)
    machine["NetworkInterface.1.AssociatePublicIpAddress"] = *aws.public_ip ? "true" : "false";
  std::vector<Parameters> interfaces = take_records(machine, "NetworkInterface");
  if (interfaces.empty()) return attach(machine);
  for (Parameters& interface : interfaces) {
    attach(interface);
    interface.try_emplace("DeviceIndex", "0");
    interface["DeleteOnTermination"] = "true";
  }
  put_records(machine, "NetworkInterface", interfaces);
}

/// What RunInstances and a launch template have in common: the group's template, under the group's settings,
/// under its extraParams, under what keeps an instance from leaking.
Parameters machine_of(const Launch& launch) {
  const AwsSettings& aws = settings_of(launch);
  Parameters machine = form_decoded(detail_of(launch, detail::kTemplateData));
  std::vector<Parameters> mappings = take_records(machine, "BlockDeviceMapping");
  // The subnet decides the zone.
  std::erase_if(machine,
                [](const auto& each) { return each.first.starts_with("Placement.AvailabilityZone"); });

  put(machine, "KeyName", aws.key_name);
  if (!aws.placement_group.empty()) machine.erase("Placement.GroupId");
  put(machine, "Placement.GroupName", aws.placement_group);
  if (!aws.instance_profile.empty()) take_records(machine, "IamInstanceProfile");
  put(machine,
      aws.instance_profile.starts_with("arn:") ? "IamInstanceProfile.Arn" : "IamInstanceProfile.Name",
      aws.instance_profile);
  if (aws.root_volume) mappings.push_back(root_volume(*aws.root_volume));
  // An agent in a container may be one hop further from the metadata service.
  if (launch.request.settings.agent) machine["MetadataOptions.HttpPutResponseHopLimit"] = "2";

  lay_over(machine, launch.request.settings.extra_params);
  std::ranges::move(take_records(machine, "BlockDeviceMapping"), std::back_inserter(mappings));

  map_volumes(machine, launch, mappings);
  join_network(machine, launch);
  tag_all(machine, tags_of(launch));
  lay_over(machine, {{"ImageId", detail_of(launch, detail::kImage)},
                     {"InstanceType", launch.request.type().name},
                     {"UserData", auth::to_base64(launch.user_data)},
                     {"InstanceInitiatedShutdownBehavior", "terminate"},
                     {"MetadataOptions.HttpEndpoint", "enabled"},
                     {"MetadataOptions.HttpTokens", "required"}});
  return machine;
}

Parameters market_options(const Launch& launch) {
  switch (launch.request.offer.purchase) {
    case Purchase::Spot: {
      Parameters options{{"MarketType", "spot"},
                         {"SpotOptions.SpotInstanceType", "one-time"},
                         {"SpotOptions.InstanceInterruptionBehavior", "terminate"}};
      put(options, "SpotOptions.MaxPrice", max_price(launch));
      return options;
    }
    case Purchase::CapacityBlock: return {{"MarketType", "capacity-block"}};
    case Purchase::InterruptibleReservation: return {{"MarketType", "interruptible-capacity-reservation"}};
    case Purchase::OnDemand:
    case Purchase::Reservation: break;
  }
  return {};
}

}  // namespace

bool Launch::needs_fleet() const {
  const std::optional<SpotSettings>& spot = request.settings.spot;
  return request.offer.purchase == Purchase::Spot && spot && spot->allocation_strategy;
}

Action run_instances(const Launch& launch) {
  Parameters call = machine_of(launch);
  // The one member that a template spells differently. EC2 takes it from there.
  call.erase("RamDiskId");
  lay_over(call, {{"ClientToken", launch.request.token}, {"MinCount", "1"}, {"MaxCount", "1"}});
  lay_over(call, market_options(launch), "InstanceMarketOptions.");
  put(call, "LaunchTemplate.LaunchTemplateId", detail_of(launch, detail::kTemplateId));
  put(call, "LaunchTemplate.Version", detail_of(launch, detail::kTemplateVersion));
  if (is_reserved(launch.request.offer.purchase)) {
    take_records(call, "CapacityReservationSpecification");
    call["CapacityReservationSpecification.CapacityReservationTarget.CapacityReservationId"] =
        detail_of(launch, detail::kReservation);
  }
  return {"RunInstances", call};
}

Action create_launch_template(const Launch& launch) {
  Parameters call{{"LaunchTemplateName", launch.template_name()}};
  lay_over(call, machine_of(launch), "LaunchTemplateData.");
  put_tag_specifications(call, {{"launch-template", tags_of(launch)}});
  return {"CreateLaunchTemplate", call};
}

Action create_fleet(const Launch& launch) {
  const LaunchRequest& request = launch.request;
  std::vector<Parameters> choices;
  const auto allow = [&](const Offer& offer) {
    choices.push_back(
        {{"InstanceType", offer.type.name}, {"SubnetId", value_of(offer.details, detail::kSubnet)}});
    put(choices.back(), "MaxPrice", max_price(launch));
  };
  allow(request.offer);
  for (const Offer& alternative : request.alternatives) {
    if (alternative.zone != request.offer.zone) allow(alternative);
  }

  // Any other type of fleet would replace its instance for ever.
  Parameters call{
      {"Type", "instant"},
      {"ClientToken", request.token},
      {"TargetCapacitySpecification.TotalTargetCapacity", "1"},
      {"TargetCapacitySpecification.DefaultTargetCapacityType", "spot"},
      {"SpotOptions.AllocationStrategy", to_text(request.settings.spot.value().allocation_strategy.value())},
      {"LaunchTemplateConfigs.1.LaunchTemplateSpecification.LaunchTemplateName", launch.template_name()},
      {"LaunchTemplateConfigs.1.LaunchTemplateSpecification.Version", "1"}};
  put_records(call, "LaunchTemplateConfigs.1.Overrides", choices);
  put_tag_specifications(call, {{"fleet", tags_of(launch)}});
  return {"CreateFleet", call};
}

}  // namespace weir::providers::aws
