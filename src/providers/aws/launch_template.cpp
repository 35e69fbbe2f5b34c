#include "providers/aws/launch_template.hpp"

#include <cctype>

#include "providers/cloud/credential_sources.hpp"

namespace weir::providers::aws {
namespace {

constexpr auto kOnlyInReplies = words("state", "operator");

/// What a reply calls "blockDeviceMappingSet", a request calls "BlockDeviceMapping".
std::string name_in_request(std::string name) {
  static const Labels kIrregular{{"groupSet", "SecurityGroupId"}, {"licenseSet", "LicenseSpecification"}};
  if (kIrregular.contains(name)) return kIrregular.at(name);
  if (name.ends_with("Set")) name.resize(name.size() - 3);
  if (!name.empty()) name.front() = static_cast<char>(std::toupper(name.front()));
  return name;
}

void flatten(const Document& parent, const std::string& prefix, Parameters& into) {
  for (int number = 0; const Document& child : parent.children()) {
    if (std::ranges::count(kOnlyInReplies, child.key()) > 0) continue;
    const bool is_item = child.key() == "item" || parent.key() == "groupSet";
    const std::string name = prefix + (is_item ? std::to_string(++number) : name_in_request(child.key()));
    // That one says what it says by being there.
    if (child.key() == "noDevice") into[name] = "";
    put(into, name, child.text());
    flatten(child, name + '.', into);
  }
}

Document reservation_target(const Document& data) {
  return data["capacityReservationSpecification"]["capacityReservationTarget"];
}

/// The first setting that Weir cannot live with.
std::optional<std::string_view> obstacle_in(const Document& data, bool may_reserve) {
  if (data["disableApiTermination"].text() == "true") return "termination protection";
  if (data["disableApiStop"].text() == "true") return "stop protection";
  if (data["hibernationOptions"]["configured"].text() == "true") return "hibernation";
  const Document market = data["instanceMarketOptions"];
  if (market.first() && (!may_reserve || market["marketType"].text() == "spot"))
    return "a purchase option, which the group's purchase decides";
  if (reservation_target(data).first() && !may_reserve)
    return "a capacity reservation, which belongs in capacityReservationIds";
  if (data["instanceRequirements"].first()) return "instance requirements, which instanceTypes replaces";
  return std::nullopt;
}

}  // namespace

Outcome<TemplateVersion> read_template(Api& api, const NodeGroupSpec& group, Deadline deadline) {
  const LaunchTemplate& wanted = group.aws.value().launch_template.value();
  Action action{
      "DescribeLaunchTemplateVersions",
      {{"LaunchTemplateVersion.1", first_of({wanted.version, "$Default"})}, {"ResolveAlias", "true"}}};
  put(action.parameters, "LaunchTemplateId", wanted.id);
  put(action.parameters, "LaunchTemplateName", wanted.name);
  const Document found = WEIR_TRY(api.call(action, deadline))["launchTemplateVersionSet"].first();
  if (!found) return refused(Refusal::BadConfiguration, "the launch template has no such version");
  const Document data = found["launchTemplateData"];
  // Only then is no node bought in another way than the template says.
  const bool names_reservation =
      group.aws->capacity_reservation_ids.empty() && std::ranges::all_of(group.purchase, is_reserved);
  if (const auto obstacle = obstacle_in(data, names_reservation))
    return refused(Refusal::BadConfiguration, "the launch template sets {}; remove that", *obstacle);

  TemplateVersion version{.id = found["launchTemplateId"].text(),
                          .number = found["versionNumber"].text(),
                          .reservation_id = reservation_target(data)["capacityReservationId"].text()};
  if (names_reservation && version.reservation_id.empty())
    return refused(
        Refusal::BadConfiguration,
        "the purchase option needs a capacity reservation, and the launch template names none by its id");
  flatten(data, "", version.data);
  if (names_reservation) {
    std::erase_if(version.data, [](const auto& each) {
      return each.first.starts_with("InstanceMarketOptions") ||
             each.first.starts_with("CapacityReservationSpecification");
    });
  }
  version.data.erase("UserData");
  return version;
}

}  // namespace weir::providers::aws
