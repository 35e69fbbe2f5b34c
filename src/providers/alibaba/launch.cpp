#include "providers/alibaba/launch.hpp"

#include "auth/crypto.hpp"
#include "providers/alibaba/offers.hpp"
#include "providers/cloud/cloud.hpp"
#include "providers/cloud/timestamp.hpp"

namespace weir::providers::alibaba {
namespace {

/// It must start with a letter, which a node's name need not, and may have no at sign.
std::string instance_name(const LaunchRequest& request) {
  std::string name = "weir-" + request.node_name;
  std::ranges::replace(name, '@', '_');
  return name;
}

Parameters modelled(const LaunchRequest& request) {
  const AlibabaSettings& settings = request.settings.alibaba.value();
  const Disk disk = settings.system_disk.value_or(Disk{});
  Parameters call{{"InstanceName", instance_name(request)}};
  put(call, "ImageId", settings.image_id);
  put(call, "RamRoleName", settings.ram_role);
  put(call, "KeyPairName", settings.key_name);
  put(call, "SystemDisk.Category", disk.type);
  put_list(call, "SecurityGroupIds", settings.security_group_ids);
  if (disk.size) call["SystemDisk.Size"] = std::to_string(disk.size->units() / gibibytes(1).units());
  if (settings.public_bandwidth > 0) {
    lay_over(call, {{"InternetMaxBandwidthOut", std::to_string(settings.public_bandwidth)},
                    {"InternetChargeType", "PayByTraffic"}});
  }
  return call;
}

Parameters purchase_options(const LaunchRequest& request) {
  if (request.offer.purchase != Purchase::Spot) return {{"SpotStrategy", "NoSpot"}};
  Parameters options{{"SpotStrategy", "SpotAsPriceGo"}, {"SpotInterruptionBehavior", "Terminate"}};
  if (const std::optional<Money> cap = request.settings.spot.value_or(SpotSettings{}).max_price) {
    // ECS takes three decimals, and the cap must not be rounded up.
    lay_over(options,
             {{"SpotStrategy", "SpotWithPriceLimit"},
              {"SpotPriceLimit", print_decimal(cap->units() / 1000, {.stored = 3, .least_shown = 3})}});
  }
  return options;
}

}  // namespace

std::string release_time(Time until) {
  return timestamp(std::chrono::ceil<std::chrono::minutes>(until));
}

Action run_instances(const LaunchRequest& request, const std::string& installation,
                     std::string_view user_data) {
  const Offer& offer = request.offer;
  Parameters call = modelled(request);
  lay_over(call, request.settings.extra_params);

  std::vector<Parameters> disks = take_records(call, "DataDisk");
  for (Parameters& disk : disks) disk["DeleteWithInstance"] = "true";
  put_records(call, "DataDisk", disks);
  Labels tags = request.settings.alibaba.value().tags;
  lay_over(tags, own_tags(request, installation));
  put_tags(call, "Tag", tags);
  put(call, "LaunchTemplateId", value_of(offer.details, detail::kTemplateId));
  put(call, "LaunchTemplateVersion", value_of(offer.details, detail::kTemplateVersion));
  if (has_dead_mans_switch(request)) call["AutoReleaseTime"] = release_time(first_release_time(request));
  lay_over(call, purchase_options(request));
  // Defaults are spelt out too, since a template may have others.
  lay_over(call, {{"ClientToken", request.token},
                  {"Amount", "1"},
                  {"InstanceType", offer.type.name},
                  {"ZoneId", offer.zone},
                  {"VSwitchId", value_of(offer.details, detail::kVSwitch)},
                  {"InstanceChargeType", "PostPaid"},
                  {"DeletionProtection", "false"},
                  {"UserData", auth::to_base64(user_data)}});
  return {"RunInstances", call};
}

}  // namespace weir::providers::alibaba
