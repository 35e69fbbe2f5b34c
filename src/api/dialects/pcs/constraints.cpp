#include "api/dialects/pcs/constraints.hpp"

#include <ranges>

#include "api/dialects/ranges.hpp"
#include "model/text.hpp"

namespace weir::api::pcs {
namespace {

constexpr std::string_view kDigits = "0123456789";

Failure unlike(std::string_view text, std::string_view example, std::string field) {
  return fail_at(std::move(field), "{} does not have the form of {}", in_quotes(text), example);
}

bool is_account(std::string_view text) {
  return text.size() == 12 && text.find_first_not_of(kDigits) == std::string_view::npos;
}

bool is_name(std::string_view text) {
  return text.size() >= 3 && is_made_of(text, "-") && text.front() != '-' && !kDigits.contains(text.front());
}

/// Whether something follows `prefix`, and is made of letters, digits and `marks`.
bool is_after(std::string_view prefix, std::string_view text, std::string_view marks) {
  return text.starts_with(prefix) && text.size() > prefix.size() &&
         is_made_of(text.substr(prefix.size()), marks);
}

Result<> check_ids(const Items<std::string>& ids, std::string_view prefix, const std::string& field) {
  for (const std::string& id : ids.value_or(std::vector<std::string>())) {
    if (!is_after(prefix, id, "_") || id.size() < prefix.size() + 8 || id.size() > prefix.size() + 17)
      return unlike(id, fmt::format("{}0123abcd, with 8 to 17 characters after the hyphen", prefix), field);
  }
  return {};
}

Result<> check_subnets(const Items<std::string>& ids, const std::string& field) {
  if (ids && ids->empty()) return fail_at(field, "list at least one");
  return check_ids(ids, "subnet-", field);
}

bool is_instance_profile(std::string_view arn) {
  constexpr std::string_view kKind = "instance-profile/";
  const std::vector<std::string_view> parts = split(arn, ':');
  if (parts.size() < 6 || !arn.starts_with("arn:aws") || parts[2] != "iam" || !parts[3].empty() ||
      !is_account(parts[4]) || !parts[5].starts_with(kKind))
    return false;
  const std::string_view name = arn.substr(arn.rfind('/') + 1);
  const std::size_t path_length = arn.size() - name.size() - arn.find(kKind) - kKind.size();
  const auto is_visible = [](char letter) { return letter >= '!' && letter <= '~'; };
  return is_made_of(parts[1], "-") && parts[1].size() <= 13 && std::ranges::all_of(arn, is_visible) &&
         path_length <= 511 && !name.empty() && name.size() <= 128 && is_made_of(name, "_+=,.@-");
}

/// The model's own checks of a script come later, and are those of PCS but for these.
Result<> check_stage(const Items<Script>& scripts, std::string_view stage) {
  if (!scripts) return {};
  const std::string field = fmt::format("nodeLifecycleActions.stages.{}", stage);
  for (const auto& [location, version, checksum] : *scripts | std::views::transform(&Script::source)) {
    if (checksum) WEIR_TRY(check_length(*checksum, 64, 64, field + ".scriptSource.checksum"));
    if (!location.starts_with("s3://")) continue;
    const std::string_view bucket = split(location, '/')[2];
    if (bucket.size() < 3 || bucket.size() > 63 || lower(bucket) != bucket)
      return unlike(location, "s3://bucket/key", field + ".scriptSource.scriptLocation");
  }
  return check_count(scripts->size(), 1, 20, field);
}

}  // namespace

Result<> check_length(std::string_view text, std::size_t least, std::size_t most, std::string field) {
  const std::size_t length = std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
  if (length >= least && length <= most) return {};
  return fail_at(std::move(field), "must have from {} to {} characters, and has {}", least, most, length);
}

Result<> check_count(std::size_t count, std::size_t least, std::size_t most, std::string field) {
  if (count >= least && count <= most) return {};
  return fail_at(std::move(field), "must have from {} to {} entries, and has {}", least, most, count);
}

Result<> require(bool is_given, std::string field) {
  return is_given ? Result<>() : fail_at(std::move(field), "this key is required");
}

Result<> check_resource_name(std::string_view name, std::size_t longest, std::string field) {
  if (is_name(name) && name.size() <= longest) return {};
  return fail_at(std::move(field),
                 "{} is not a valid name; use 3 to {} letters, digits and hyphens, starting with a letter",
                 in_quotes(name), longest);
}

Result<> check_identifier(std::string_view identifier, std::size_t longest, std::string field) {
  // The model allows one character more here than in a name.
  if (is_after("pcs_", identifier, "") || (is_name(identifier) && identifier.size() <= longest + 1))
    return {};
  return unlike(identifier, "a name, or an id such as pcs_0123456789", std::move(field));
}

Result<> check_arn(std::string_view arn) {
  WEIR_TRY(check_length(arn, 1, 1011, "resourceArn"));
  const std::vector<std::string_view> parts = split(arn, ':');
  const std::string_view last = arn.substr(arn.rfind('/') + 1);
  if (parts.size() >= 6 && arn.starts_with("arn:aws") && parts[2] == "pcs" && is_account(parts[4]) &&
      !last.empty() && is_made_of(last, "_-") && lower(last) == last)
    return {};
  return unlike(arn, "arn:aws:pcs:REGION:ACCOUNT:cluster/ID", "resourceArn");
}

Result<> check_tags(const std::optional<Labels>& tags) {
  if (!tags) return {};
  for (const auto& [key, value] : *tags) {
    WEIR_TRY(check_length(key, 1, 128, "tags.key"));
    WEIR_TRY(check_length(value, 0, 256, "tags.value"));
  }
  return check_count(tags->size(), 1, kMostTags, "tags");
}

Result<> check(const Networking& networking) {
  WEIR_TRY(check_subnets(networking.subnet_ids, "networking.subnetIds"));
  return check_ids(networking.security_group_ids, "sg-", "networking.securityGroupIds");
}

Result<> check(const ClusterSettings& settings) {
  const ClusterSlurm slurm = settings.slurm.value_or(ClusterSlurm{});
  WEIR_TRY(check_range(slurm.idle_seconds, 1, kLongestIdleSeconds,
                       "slurmConfiguration.scaleDownIdleTimeInSeconds"));
  const std::string field = "slurmConfiguration.accounting.defaultPurgeTimeInDays";
  const std::optional<int> days = slurm.accounting.value_or(Accounting{}).purge_days;
  return days == 0 ? fail_at(field, "must not be 0; -1 keeps records for ever")
                   : check_range(days, -1, 10'000, field);
}

Result<> check(const GroupSettings& settings) {
  if (const Text& ami = settings.ami_id; ami && (!is_after("ami-", *ami, "") || lower(*ami) != *ami))
    return unlike(*ami, "ami-0123abcd", "amiId");
  if (const Text& profile = settings.instance_profile; profile && !is_instance_profile(*profile))
    return unlike(*profile, "arn:aws:iam::123456789012:instance-profile/NAME", "iamInstanceProfileArn");
  WEIR_TRY(check_subnets(settings.subnet_ids, "subnetIds"));
  if (const auto& scaling = settings.scaling;
      scaling && (scaling->least < 0 || scaling->most < scaling->least))
    return fail_at("scalingConfiguration", "minInstanceCount must be from 0 to maxInstanceCount");
  if (settings.lifecycle) {
    WEIR_TRY(check_stage(settings.lifecycle->stages.node_bootstrapped, "nodeBootstrapped"));
    WEIR_TRY(check_stage(settings.lifecycle->stages.node_ready, "nodeReady"));
  }
  return check_range(settings.slurm.value_or(GroupSlurm{}).idle_seconds, -1, kLongestIdleSeconds,
                     "slurmConfiguration.scaleDownIdleTimeInSeconds");
}

Result<> check_whole(const ClusterSettings& settings) {
  const ClusterSlurm slurm = settings.slurm.value_or(ClusterSlurm{});
  WEIR_TRY(require(settings.scheduler.has_value(), "scheduler"));
  WEIR_TRY(require(settings.scheduler->type.has_value(), "scheduler.type"));
  WEIR_TRY(require(!slurm.accounting || slurm.accounting->mode, "slurmConfiguration.accounting.mode"));
  return require(!slurm.rest || slurm.rest->mode, "slurmConfiguration.slurmRest.mode");
}

Result<> check_whole(const GroupSettings& settings) {
  WEIR_TRY(require(settings.subnet_ids.has_value(), "subnetIds"));
  WEIR_TRY(require(settings.launch_template.has_value(), "customLaunchTemplate"));
  WEIR_TRY(require(settings.instance_profile.has_value(), "iamInstanceProfileArn"));
  return require(settings.scaling.has_value(), "scalingConfiguration");
}

}  // namespace weir::api::pcs
