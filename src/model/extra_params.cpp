#include "model/node_group.hpp"
#include "model/text.hpp"

namespace weir {
namespace {

constexpr std::size_t kMostParams = 256;
constexpr std::size_t kLongestKey = 256;
constexpr std::size_t kLongestValue = 16'384;
constexpr std::size_t kMostSteps = 12;
constexpr std::string_view kGcpMetadata = "metadata.";

/// Paths that extraParams may not set, nor anything around or inside them. A star stands for any one step.
struct Reserved {
  std::string_view paths;
  std::string_view because;
};

constexpr std::string_view kBuysOnce = "Weir sets this, so that a launch buys exactly one instance";
constexpr std::string_view kEndsTheBill = "Weir sets this, so that nothing of an instance outlives its node";
constexpr std::string_view kIsTheOffer =
    "the group's other settings decide this, and its prices depend on it";
constexpr std::string_view kJoins = "a node needs Weir's own to join; see preJoin and lifecycle";
constexpr std::string_view kIsTagged =
    "Weir finds its instances by these; add yours in the cloud's own settings";

constexpr auto kReservedOnAws = std::to_array<Reserved>({
    {"Action Version DryRun ClientToken MinCount MaxCount", kBuysOnce},
    {"InstanceInitiatedShutdownBehavior DisableApiTermination DisableApiStop HibernationOptions "
     "BlockDeviceMapping.*.Ebs.DeleteOnTermination NetworkInterface.*.DeleteOnTermination "
     "BlockDeviceMappings NetworkInterfaces",
     kEndsTheBill},
    {"InstanceType InstanceRequirements InstanceMarketOptions ImageId LaunchTemplate SubnetId "
     "NetworkInterface.*.SubnetId Placement.AvailabilityZone Placement.AvailabilityZoneId "
     "CapacityReservationSpecification.CapacityReservationTarget",
     kIsTheOffer},
    {"UserData MetadataOptions.HttpEndpoint MetadataOptions.HttpTokens", kJoins},
    {"TagSpecification TagSpecifications", kIsTagged},
});

constexpr auto kReservedOnGcp = std::to_array<Reserved>({
    {"name", kBuysOnce},
    {"deletionProtection disks.*.autoDelete disks.0.boot disks.0.source scheduling.instanceTerminationAction",
     kEndsTheBill},
    {"zone machineType guestAccelerators scheduling.provisioningModel scheduling.preemptible", kIsTheOffer},
    {"metadata.items metadata.startup-script metadata.startup-script-url", kJoins},
    {"labels disks.*.initializeParams.labels", kIsTagged},
});

constexpr auto kReservedOnAlibaba = std::to_array<Reserved>({
    {"Action Version Format DryRun ClientToken Amount MinAmount", kBuysOnce},
    {"AutoReleaseTime DeletionProtection SpotInterruptionBehavior HibernationOptions InstanceChargeType "
     "Period "
     "PeriodUnit AutoRenew AutoRenewPeriod SystemDisk.DeleteWithInstance DataDisk.*.DeleteWithInstance",
     kEndsTheBill},
    {"RegionId ZoneId VSwitchId InstanceType SpotStrategy SpotPriceLimit LaunchTemplateId LaunchTemplateName "
     "LaunchTemplateVersion",
     kIsTheOffer},
    {"UserData HttpEndpoint", kJoins},
    {"Tag Tags", kIsTagged},
});

std::span<const Reserved> reserved_on(ProviderKind provider) {
  if (provider == ProviderKind::Aws) return kReservedOnAws;
  if (provider == ProviderKind::Gcp) return kReservedOnGcp;
  return kReservedOnAlibaba;
}

bool is_letter(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z');
}

bool is_digit(char letter) {
  return letter >= '0' && letter <= '9';
}

/// Each thing has one spelling, so that no other gets past the reserved paths.
bool is_name(std::string_view step) {
  return !step.empty() && is_letter(step.front()) &&
         std::ranges::all_of(step, [](char letter) { return is_letter(letter) || is_digit(letter); });
}

bool is_index(std::string_view step) {
  return !step.empty() && step.size() <= 2 && std::ranges::all_of(step, is_digit) &&
         (step.size() == 1 || step.front() != '0');
}

/// The names and indices of a path, or none if it is malformed.
std::vector<std::string_view> steps_of(std::string_view path, ProviderKind provider) {
  const bool is_json = provider == ProviderKind::Gcp;
  if (is_json && path.starts_with(kGcpMetadata)) {
    const std::string_view key = path.substr(kGcpMetadata.size());
    const auto fits = [](char letter) {
      return is_letter(letter) || is_digit(letter) || letter == '-' || letter == '_';
    };
    if (key.empty() || !std::ranges::all_of(key, fits)) return {};
    return {"metadata", key};
  }
  std::vector<std::string_view> steps;
  for (const std::string_view part : split(path, '.')) {
    const std::size_t bracket = is_json && part.ends_with(']') ? part.find('[') : std::string_view::npos;
    steps.push_back(part.substr(0, bracket));
    if (!is_name(steps.back()) && (is_json || !is_index(part))) return {};
    if (bracket == std::string_view::npos) continue;
    steps.push_back(part.substr(bracket + 1, part.size() - bracket - 2));
    if (!is_index(steps.back())) return {};
  }
  return steps;
}

bool overlaps(std::span<const std::string_view> steps, std::string_view reserved_path) {
  const std::vector<std::string_view> reserved = split(reserved_path, '.');
  for (std::size_t index = 0; index < std::min(steps.size(), reserved.size()); ++index) {
    if (reserved[index] != "*" && lower(reserved[index]) != lower(steps[index])) return false;
  }
  return true;
}

Result<> check_param(const std::string& path, std::string_view value, ProviderKind provider) {
  const std::string field = "spec.extraParams." + path;
  WEIR_TRY(check_text(path, kLongestKey, "spec.extraParams"));
  WEIR_TRY(check_text(value, kLongestValue, field));
  const std::vector<std::string_view> steps = steps_of(path, provider);
  if (steps.empty() || steps.size() > kMostSteps) {
    return fail_at(field, "write the name like {}",
                   provider == ProviderKind::Gcp ? "disks[1].initializeParams.diskSizeGb"
                                                 : "NetworkInterface.1.Description");
  }
  for (const Reserved& reserved : reserved_on(provider)) {
    for (const std::string_view each : split(reserved.paths, ' ')) {
      if (!overlaps(steps, each)) continue;
      if (steps.size() >= split(each, '.').size()) return fail_at(field, "{}", reserved.because);
      return fail_at(field, "this would replace {}; set its members one by one", each);
    }
  }
  return {};
}

}  // namespace

Result<> check_extra_params(const Labels& params, ProviderKind provider) {
  if (params.size() > kMostParams) return fail_at("spec.extraParams", "at most {} are allowed", kMostParams);
  for (const auto& [path, value] : params) WEIR_TRY(check_param(path, value, provider));
  return {};
}

}  // namespace weir
