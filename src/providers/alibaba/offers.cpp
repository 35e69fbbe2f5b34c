#include "providers/alibaba/offers.hpp"

#include <set>

#include "model/text.hpp"
#include "providers/cloud/credential_sources.hpp"

namespace weir::providers::alibaba {
namespace {

using enum Refusal;

std::string spot_strategy(Purchase purchase) {
  return purchase == Purchase::Spot ? "SpotAsPriceGo" : "NoSpot";
}

/// The first setting that Weir cannot live with.
std::optional<std::string_view> obstacle_in(const Document& data) {
  const auto is_false = [](const Document& flag) { return flag.text() == "false"; };
  const auto stays = [&](const Document& disk) { return is_false(disk["DeleteWithInstance"]); };
  if (!data["AutoReleaseTime"].text().empty()) return "a release time";
  if (is_false(data["SystemDisk.DeleteWithInstance"]) || stays(data["SystemDisk"]) ||
      std::ranges::any_of(data["DataDisks"]["DataDisk"].children(), stays))
    return "a disk that outlives its instance";
  return std::nullopt;
}

Outcome<Document> read_template(Api& api, const LaunchTemplate& wanted, Deadline deadline) {
  Parameters which{{"LaunchTemplateId", wanted.id}, {"LaunchTemplateName", wanted.name}};
  std::string number = wanted.version;
  if (!parse_integer(number)) {
    const Action action{"DescribeLaunchTemplates",
                        {{"LaunchTemplateId.1", wanted.id}, {"LaunchTemplateName.1", wanted.name}}};
    const Document found =
        WEIR_TRY(api.call(action, deadline))["LaunchTemplateSets"]["LaunchTemplateSet"].first();
    if (!found) return refused(BadConfiguration, "there is no launch template {}{}", wanted.id, wanted.name);
    number = found[number == "$Latest" ? "LatestVersionNumber" : "DefaultVersionNumber"].text();
  }
  lay_over(which, {{"LaunchTemplateVersion.1", number}, {"DetailFlag", "true"}});
  const Document reply = WEIR_TRY(api.call({"DescribeLaunchTemplateVersions", which}, deadline));
  Document version = reply["LaunchTemplateVersionSets"]["LaunchTemplateVersionSet"].first();
  if (!version) return refused(BadConfiguration, "the launch template has no version {}", number);
  if (const auto obstacle = obstacle_in(version["LaunchTemplateData"]))
    return refused(BadConfiguration, "the launch template sets {}; remove that", *obstacle);
  return version;
}

/// Of several in one zone, the first.
Outcome<Labels> vswitches_by_zone(Api& api, const std::vector<std::string>& ids, Deadline deadline) {
  Labels by_zone;
  for (const std::string& id : ids) {
    const Action action{"DescribeVSwitchAttributes", {{"VSwitchId", id}}, kVpc};
    const std::string zone = WEIR_TRY(api.call(action, deadline))["ZoneId"].text();
    if (zone.empty()) return refused(BadConfiguration, "the region has no vSwitch {}", id);
    by_zone.emplace(zone, id);
  }
  return by_zone;
}

Outcome<std::set<std::string>> zones_that_sell(Api& api, const Offer& offer, Deadline deadline) {
  const Action action{"DescribeAvailableResource",
                      {{"DestinationResource", "InstanceType"},
                       {"InstanceChargeType", "PostPaid"},
                       {"InstanceType", offer.type.name},
                       {"SpotStrategy", spot_strategy(offer.purchase)}}};
  std::set<std::string> zones;
  for (const Document& zone :
       WEIR_TRY(api.call(action, deadline))["AvailableZones"]["AvailableZone"].children()) {
    const Document types = zone["AvailableResources"]["AvailableResource"].first()["SupportedResources"];
    for (const Document& type : types["SupportedResource"].children()) {
      if (type["Value"].text() == offer.type.name) zones.insert(zone["ZoneId"].text());
    }
  }
  return zones;
}

Outcome<std::optional<Cost>> price_of(Api& api, const AlibabaSettings& settings, const Offer& offer,
                                      Deadline deadline) {
  // The default kind of disk is one that newer types refuse.
  const Action action{
      "DescribePrice",
      {{"ResourceType", "instance"},
       {"PriceUnit", "Hour"},
       {"InstanceType", offer.type.name},
       {"ZoneId", offer.zone},
       {"SpotStrategy", spot_strategy(offer.purchase)},
       {"SystemDisk.Category", first_of({settings.system_disk.value_or(Disk{}).type, "cloud_essd"})}}};
  const Document price = WEIR_TRY(api.call(action, deadline))["PriceInfo"]["Price"];
  std::optional<Money> amount = price["TradePrice"].price();
  for (const Document& part : price["DetailInfos"]["DetailInfo"].children()) {
    if (part["Resource"].text() == "instanceType") amount = part["TradePrice"].price();
  }
  if (!amount || !price["Currency"]) return std::nullopt;
  return Cost{.amount = *amount, .currency = price["Currency"].text()};
}

}  // namespace

Outcome<std::vector<Offer>> find_offers(Api& api, const NodeGroupSpec& group, Deadline deadline) {
  const AlibabaSettings& settings = group.alibaba.value();
  std::vector<std::string> vswitch_ids = settings.vswitch_ids;
  Labels details;
  if (settings.launch_template) {
    const Document version = WEIR_TRY(read_template(api, *settings.launch_template, deadline));
    details = {{detail::kTemplateId, version["LaunchTemplateId"].text()},
               {detail::kTemplateVersion, version["VersionNumber"].text()}};
    const std::string vswitch = version["LaunchTemplateData"]["VSwitchId"].text();
    if (vswitch_ids.empty() && !vswitch.empty()) vswitch_ids = {vswitch};
  }
  if (vswitch_ids.empty())
    return refused(BadConfiguration, "the launch template has no vSwitch; list vSwitchIds");
  const Labels vswitches = WEIR_TRY(vswitches_by_zone(api, vswitch_ids, deadline));

  std::vector<Offer> offers;
  for (const Offer& anywhere : declared_offers(group)) {
    for (const std::string& zone : WEIR_TRY(zones_that_sell(api, anywhere, deadline))) {
      if (!vswitches.contains(zone)) continue;
      offers.push_back(
          {.type = anywhere.type, .purchase = anywhere.purchase, .zone = zone, .details = details});
      offers.back().details[detail::kVSwitch] = vswitches.at(zone);
    }
  }
  return offers;
}

Outcome<> quote_offers(Api& api, const AlibabaSettings& settings, std::span<Offer> offers,
                       Deadline deadline) {
  Outcome<> outcome;
  for (Offer& offer : offers) {
    const auto price = price_of(api, settings, offer, deadline);
    if (price) offer.quoted = *price;
    if (!price) outcome = Failed(price.error());
    // Only what is wrong with one offer leaves hope for the next.
    if (!price && price.error().refusal != BadConfiguration && price.error().refusal != NoCapacity) break;
  }
  return outcome;
}

}  // namespace weir::providers::alibaba
