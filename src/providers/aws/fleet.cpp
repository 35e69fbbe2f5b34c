#include "providers/aws/fleet.hpp"

#include "providers/aws/details.hpp"
#include "providers/aws/instances.hpp"

namespace weir::providers::aws {
namespace {

/// Far longer than `control` goes on retrying a launch.
constexpr Duration kTemplateNeededFor = 15min;
constexpr Duration kPatienceForTidying = 3s;

Outcome<Document> delete_template(Api& api, const std::string& name, Deadline deadline) {
  return api.call({"DeleteLaunchTemplate", {{"LaunchTemplateName", name}}}, deadline);
}

/// An instant fleet is over when it answers, and its token gives the same answer ever after.
Outcome<Instance> read_fleet(const Document& fleet, const LaunchRequest& request) {
  for (const Document& bought : fleet["fleetInstanceSet"].children()) {
    if (!bought["instanceIds"].first()) continue;
    Instance instance = on_its_way(bought["instanceIds"].first().text(), request);
    const std::string subnet = bought["launchTemplateAndOverrides"]["overrides"]["subnetId"].text();
    for (const Offer& offer : request.alternatives) {
      if (value_of(offer.details, detail::kSubnet) == subnet) instance.zone = offer.zone;
    }
    return instance;
  }
  std::optional<Fault> verdict;
  for (const Document& error : fleet["errorSet"].children()) {
    const Fault fault = fault_of(400, error["errorCode"].text(), error["errorMessage"].text());
    // A lack of capacity in one zone must not hide what is wrong with all.
    if (!verdict || verdict->refusal == Refusal::NoCapacity) verdict = fault;
  }
  if (!verdict) return unknown("the fleet reports neither an instance nor an error");
  if (verdict->code.contains("Internal") || verdict->code.contains("Unavailable"))
    verdict->refusal = Refusal::NoCapacity;
  verdict->is_final = verdict->refusal.has_value();
  return Failed(*verdict);
}

Outcome<Instance> ask_fleet(Api& api, const Launch& launch, Deadline deadline) {
  const Outcome<Document> fleet = api.call(create_fleet(launch), deadline);
  if (fleet) return read_fleet(*fleet, launch.request);
  if (fleet.error().code.starts_with("InvalidLaunchTemplateName.NotFound"))
    return unknown("EC2 does not know the launch's new template yet");
  return Failed(fleet.error());
}

}  // namespace

Outcome<Instance> launch_through_fleet(Api& api, const Launch& launch, Deadline deadline) {
  const Outcome<Document> made = api.call(create_launch_template(launch), deadline);
  if (!made && !made.error().code.contains("AlreadyExists")) return Failed(made.error());
  Outcome<Instance> bought = ask_fleet(api, launch, deadline);
  if (bought || bought.error().refusal)
    std::ignore = delete_template(api, launch.template_name(), deadline.share(kPatienceForTidying));
  return bought;
}

Outcome<> delete_leftover_templates(Api& api, const std::string& installation, Deadline deadline) {
  const Action ours{"DescribeLaunchTemplates", only_of(installation)};
  for (const Document& each : WEIR_TRY(api.describe(ours, "launchTemplates", deadline))) {
    const std::string name = each["launchTemplateName"].text();
    const std::optional<Time> made_at = each["createTime"].time();
    if (name.starts_with("weir-" + installation) && made_at && *made_at + kTemplateNeededFor < os::now())
      WEIR_TRY(delete_template(api, name, deadline));
  }
  return {};
}

}  // namespace weir::providers::aws
