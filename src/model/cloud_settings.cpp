#include "model/cloud_settings.hpp"

#include <set>

#include "model/resource.hpp"
#include "model/text.hpp"

namespace weir {
namespace {

constexpr std::size_t kLongestText = 512;
constexpr std::size_t kMostListed = 64;
constexpr Bytes kLargestDisk = gibibytes(65'536);
/// Of the tags that say whose an instance is.
constexpr std::string_view kOwnTagPrefix = "weir-";

/// What may be written where text becomes part of a host's name, a path or a filter.
struct Spelling {
  bool has_capitals;
  std::string_view marks;
  std::size_t longest;
  std::string_view example;

  bool allows(std::string_view text) const {
    return text.size() <= longest && std::ranges::all_of(text, [&](char letter) {
             return (letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9') ||
                    (has_capitals && letter >= 'A' && letter <= 'Z') || marks.contains(letter);
           });
  }
};

constexpr Spelling slug(std::string_view example) {
  return {.has_capitals = false, .marks = "-", .longest = 63, .example = example};
}

constexpr Spelling link(std::string_view example) {
  return {.has_capitals = true, .marks = "-_.:/", .longest = kLongestText, .example = example};
}

/// Empty text passes.
Result<> check_spelling(std::string_view text, const Spelling& spelling, std::string field) {
  if (spelling.allows(text) && !text.contains("..")) return {};
  return fail_at(std::move(field), "{} cannot be right; write it like {}, in at most {} characters",
                 in_quotes(text), spelling.example, spelling.longest);
}

Result<> check_required(std::string_view text, const Spelling& spelling, std::string field) {
  if (text.empty()) return fail_at(std::move(field), "this is needed; write it like {}", spelling.example);
  return check_spelling(text, spelling, std::move(field));
}

Result<> check_list(const std::vector<std::string>& items, const Spelling& spelling,
                    const std::string& field) {
  if (items.size() > kMostListed) return fail_at(field, "at most {} are allowed", kMostListed);
  std::set<std::string_view> seen;
  for (const std::string& item : items) {
    const std::string item_field = fmt::format("{}[{}]", field, seen.size());
    WEIR_TRY(check_required(item, spelling, item_field));
    if (!seen.insert(item).second) return fail_at(item_field, "{} is listed twice", in_quotes(item));
  }
  return {};
}

bool is_loopback(std::string_view host_and_port) {
  if (host_and_port.starts_with("[::1]")) return true;
  const std::string_view host = host_and_port.substr(0, host_and_port.find(':'));
  const std::vector<std::string_view> numbers = split(host, '.');
  const auto is_byte = [](std::string_view number) { return parse_integer(number).value_or(256) < 256; };
  return host == "localhost" ||
         (numbers.size() == 4 && numbers[0] == "127" && std::ranges::all_of(numbers, is_byte));
}

Result<> check_endpoint(std::string_view url, std::string field) {
  if (url.empty()) return {};
  constexpr Spelling kUrl{
      .has_capitals = true, .marks = "-_.:/[]", .longest = kLongestText, .example = "https://host:443"};
  WEIR_TRY(check_spelling(url, kUrl, field));
  const bool is_plain = url.starts_with("http://");
  if (!is_plain && !url.starts_with("https://")) return fail_at(std::move(field), "start it with https://");
  url.remove_prefix(url.find("//") + 2);
  const std::string_view host = url.substr(0, url.find('/'));
  if (host.empty()) return fail_at(std::move(field), "name a host");
  if (is_plain && !is_loopback(host))
    return fail_at(std::move(field),
                   "credentials go there, so http:// is only for this machine; use https://");
  return {};
}

Result<> check_disk(const Disk& disk, const std::string& field) {
  if (disk.size &&
      (*disk.size <= Bytes() || *disk.size > kLargestDisk || disk.size->units() % gibibytes(1).units() != 0))
    return fail_at(field + ".size", "must be a whole number of Gi, such as 200Gi, up to {}", kLargestDisk);
  return check_spelling(disk.type, link("gp3, pd-ssd or cloud_essd"), field + ".type");
}

Result<> check_image_source(std::string_view image, const std::optional<LaunchTemplate>& launch_template,
                            const std::string& cloud) {
  if (!launch_template)
    return image.empty() ? fail_at(cloud + ".imageId", "name an image, or a launchTemplate that has one")
                         : Result<>();
  const auto& [id, name, version] = *launch_template;
  const std::string field = cloud + ".launchTemplate";
  if (id.empty() == name.empty()) return fail_at(field, "give either its id or its name");
  WEIR_TRY(check_spelling(id, slug("lt-0123abcd"), field + ".id"));
  WEIR_TRY(check_text(name, 128, field + ".name"));
  if (!version.empty() && version != "$Latest" && version != "$Default" &&
      parse_integer(version).value_or(0) < 1)
    return fail_at(field + ".version", "write a number from 1 on, $Latest or $Default");
  return {};
}

struct TagLimits {
  /// What the cloud allows, less those that Weir adds.
  std::size_t most;
  std::size_t longest_key;
  std::size_t longest_value;
  std::vector<std::string_view> reserved_prefixes;
};

Result<> check_tag(const std::string& key, const std::string& value, const TagLimits& limits,
                   const std::string& field) {
  if (key.empty()) return fail_at(field, "a key cannot be empty");
  WEIR_TRY(check_text(key, limits.longest_key, field));
  WEIR_TRY(check_text(value, limits.longest_value, field));
  if (printable(key + value) != key + value)
    return fail_at(field, "this must not contain control characters");
  for (const std::string_view prefix : limits.reserved_prefixes) {
    if (lower(key).starts_with(prefix)) return fail_at(field, "keys that start with {} are reserved", prefix);
  }
  return {};
}

Result<> check_tags(const Labels& tags, const TagLimits& limits, const std::string& field) {
  if (tags.size() > limits.most)
    return fail_at(field, "at most {} are allowed beside Weir's own", limits.most);
  for (const auto& [key, value] : tags)
    WEIR_TRY(check_tag(key, value, limits, fmt::format("{}.{}", field, key)));
  return {};
}

Result<> check_aws_tags(const AwsSettings& aws) {
  const TagLimits limits{
      .most = 45, .longest_key = 127, .longest_value = 256, .reserved_prefixes = {kOwnTagPrefix, "aws:"}};
  const OwnershipTag& ownership = aws.ownership_tag;
  WEIR_TRY(check_tags(aws.tags, limits, "spec.aws.tags"));
  WEIR_TRY(check_tag(ownership.key, ownership.value, limits, "spec.aws.ownershipTag"));
  WEIR_TRY(check_tag("Name", aws.instance_name, limits, "spec.aws.instanceName"));
  if (ownership.key == "Name") return fail_at("spec.aws.ownershipTag.key", "instanceName sets that tag");
  if (aws.tags.contains("Name")) return fail_at("spec.aws.tags.Name", "set this with instanceName");
  if (aws.tags.contains(ownership.key))
    return fail_at("spec.aws.tags." + ownership.key, "set this with ownershipTag");
  return {};
}

Result<> check_aws_logs(const AwsSettings& aws) {
  constexpr Spelling kLogName{
      .has_capitals = true, .marks = "-_./#", .longest = 512, .example = "/weir/agents"};
  if (aws.log_group.empty() && !aws.log_stream.empty())
    return fail_at("spec.aws.logStream", "name a logGroup too");
  WEIR_TRY(check_spelling(aws.log_group, kLogName, "spec.aws.logGroup"));
  return check_spelling(aws.log_stream, kLogName, "spec.aws.logStream");
}

bool starts_with_small_letter(std::string_view text) {
  return !text.empty() && text.front() >= 'a' && text.front() <= 'z';
}

Result<> check_gcp_labels(const Labels& labels) {
  constexpr Spelling kLabel{.has_capitals = false, .marks = "-_", .longest = 63, .example = "cost_center-7"};
  WEIR_TRY(check_tags(
      labels, {.most = 60, .longest_key = 63, .longest_value = 63, .reserved_prefixes = {kOwnTagPrefix}},
      "spec.gcp.labels"));
  for (const auto& [key, value] : labels) {
    const std::string field = "spec.gcp.labels." + key;
    WEIR_TRY(check_spelling(key, kLabel, field));
    WEIR_TRY(check_spelling(value, kLabel, field));
    if (!starts_with_small_letter(key)) return fail_at(field, "a key must start with a letter");
  }
  return {};
}

Result<> check_gcp_identity(const GcpSettings& gcp) {
  constexpr Spelling kAccount{.has_capitals = false,
                              .marks = "-_.@",
                              .longest = 254,
                              .example = "nodes@my-project.iam.gserviceaccount.com"};
  WEIR_TRY(check_spelling(gcp.service_account, kAccount, "spec.gcp.serviceAccount"));
  if (!gcp.scopes.empty() && gcp.service_account.empty())
    return fail_at("spec.gcp.scopes", "name a serviceAccount too");
  WEIR_TRY(check_list(gcp.scopes, link("cloud-platform"), "spec.gcp.scopes"));
  if (!gcp.credentials_file.empty() && !gcp.credentials_file.starts_with('/'))
    return fail_at("spec.gcp.credentialsFile", "give the file's absolute path on the server");
  return check_text(gcp.credentials_file, kLongestText, "spec.gcp.credentialsFile");
}

}  // namespace

Result<> check(const AwsSettings& aws) {
  WEIR_TRY(check_required(aws.region, slug("us-east-1"), "spec.aws.region"));
  WEIR_TRY(check_text(aws.profile, kLongestText, "spec.aws.profile"));
  WEIR_TRY(check_endpoint(aws.endpoint, "spec.aws.endpoint"));
  WEIR_TRY(check_image_source(aws.image_id, aws.launch_template, "spec.aws"));
  WEIR_TRY(check_spelling(aws.image_id, slug("ami-0123abcd"), "spec.aws.imageId"));
  WEIR_TRY(check_list(aws.subnet_ids, slug("subnet-0123abcd"), "spec.aws.subnetIds"));
  WEIR_TRY(check_list(aws.security_group_ids, slug("sg-0123abcd"), "spec.aws.securityGroupIds"));
  WEIR_TRY(check_list(aws.capacity_reservation_ids, slug("cr-0123abcd"), "spec.aws.capacityReservationIds"));
  WEIR_TRY(check_text(aws.instance_profile, kLongestText, "spec.aws.instanceProfile"));
  WEIR_TRY(check_text(aws.key_name, 255, "spec.aws.keyName"));
  WEIR_TRY(check_text(aws.placement_group, 255, "spec.aws.placementGroup"));
  WEIR_TRY(check_disk(aws.root_volume.value_or(Disk{}), "spec.aws.rootVolume"));
  WEIR_TRY(check_aws_tags(aws));
  return check_aws_logs(aws);
}

Result<> check(const EksSettings& eks) {
  constexpr Spelling kCluster{.has_capitals = true, .marks = "-_", .longest = 100, .example = "training"};
  constexpr Spelling kRole{.has_capitals = true,
                           .marks = "-_.:/+=,@",
                           .longest = kLongestText,
                           .example = "arn:aws:iam::123456789012:role/nodes"};
  WEIR_TRY(check_required(eks.region, slug("us-east-1"), "spec.eks.region"));
  WEIR_TRY(check_text(eks.profile, kLongestText, "spec.eks.profile"));
  WEIR_TRY(check_endpoint(eks.endpoint, "spec.eks.endpoint"));
  WEIR_TRY(check_required(eks.cluster, kCluster, "spec.eks.cluster"));
  WEIR_TRY(check_required(eks.node_role, kRole, "spec.eks.nodeRole"));
  if (!eks.node_role.starts_with("arn:"))
    return fail_at("spec.eks.nodeRole", "write its ARN, like {}", kRole.example);
  WEIR_TRY(check_list(eks.subnet_ids, slug("subnet-0123abcd"), "spec.eks.subnetIds"));
  WEIR_TRY(check_spelling(eks.ami_type, link("AL2023_x86_64_NVIDIA"), "spec.eks.amiType"));
  if (!check_disk({.size = eks.disk_size}, "") || eks.disk_size < gibibytes(20))
    return fail_at("spec.eks.diskSize", "must be a whole number of Gi, from 20Gi to {}", kLargestDisk);
  return check_tags(
      eks.tags,
      {.most = 45, .longest_key = 127, .longest_value = 256, .reserved_prefixes = {kOwnTagPrefix, "aws:"}},
      "spec.eks.tags");
}

Result<> check(const GcpSettings& gcp) {
  constexpr Spelling kProject{.has_capitals = false, .marks = "-.:", .longest = 128, .example = "my-project"};
  // A name has 63 characters, and a launch's token takes up to 36 of them.
  constexpr Spelling kNamePrefix{.has_capitals = false, .marks = "-", .longest = 27, .example = "weir-"};
  WEIR_TRY(check_required(gcp.project, kProject, "spec.gcp.project"));
  if (gcp.zones.empty()) return fail_at("spec.gcp.zones", "list at least one zone");
  WEIR_TRY(check_list(gcp.zones, slug("us-central1-a"), "spec.gcp.zones"));
  WEIR_TRY(check_endpoint(gcp.endpoint, "spec.gcp.endpoint"));
  WEIR_TRY(check_required(gcp.image, link("projects/P/global/images/family/F"), "spec.gcp.image"));
  WEIR_TRY(check_disk(gcp.boot_disk, "spec.gcp.bootDisk"));
  WEIR_TRY(check_spelling(gcp.network, link("default"), "spec.gcp.network"));
  WEIR_TRY(check_spelling(gcp.subnetwork, link("projects/P/regions/R/subnetworks/S"), "spec.gcp.subnetwork"));
  WEIR_TRY(check_list(gcp.network_tags, slug("gpu-nodes"), "spec.gcp.networkTags"));
  WEIR_TRY(check_gcp_labels(gcp.labels));
  WEIR_TRY(check_gcp_identity(gcp));
  WEIR_TRY(check_spelling(gcp.name_prefix, kNamePrefix, "spec.gcp.namePrefix"));
  if (!starts_with_small_letter(gcp.name_prefix))
    return fail_at("spec.gcp.namePrefix", "start it with a letter");
  if (gcp.operation_timeout < 1s)
    return fail_at("spec.gcp.operationTimeout", "no instance is created that fast");
  return {};
}

Result<> check(const AlibabaSettings& alibaba) {
  constexpr int kMostBandwidth = 100;
  WEIR_TRY(check_required(alibaba.region, slug("ap-southeast-1"), "spec.alibaba.region"));
  WEIR_TRY(check_text(alibaba.profile, kLongestText, "spec.alibaba.profile"));
  WEIR_TRY(check_endpoint(alibaba.endpoint, "spec.alibaba.endpoint"));
  WEIR_TRY(check_image_source(alibaba.image_id, alibaba.launch_template, "spec.alibaba"));
  WEIR_TRY(check_spelling(alibaba.image_id, link("m-0123abcd"), "spec.alibaba.imageId"));
  if (!alibaba.launch_template && alibaba.vswitch_ids.empty())
    return fail_at("spec.alibaba.vSwitchIds", "list at least one, or name a launchTemplate that has one");
  if (!alibaba.launch_template && alibaba.security_group_ids.empty())
    return fail_at("spec.alibaba.securityGroupIds",
                   "list at least one, or name a launchTemplate that has one");
  WEIR_TRY(check_list(alibaba.vswitch_ids, slug("vsw-0123abcd"), "spec.alibaba.vSwitchIds"));
  WEIR_TRY(check_list(alibaba.security_group_ids, slug("sg-0123abcd"), "spec.alibaba.securityGroupIds"));
  WEIR_TRY(check_spelling(alibaba.ram_role, link("weir-node"), "spec.alibaba.ramRole"));
  WEIR_TRY(check_text(alibaba.key_name, 128, "spec.alibaba.keyName"));
  WEIR_TRY(check_disk(alibaba.system_disk.value_or(Disk{}), "spec.alibaba.systemDisk"));
  if (alibaba.public_bandwidth < 0 || alibaba.public_bandwidth > kMostBandwidth)
    return fail_at("spec.alibaba.publicBandwidth", "must be from 0 to {}", kMostBandwidth);
  for (const auto& [key, value] : alibaba.tags) {
    const std::string both = fmt::format("{} {}", key, value);
    if (both.contains("http://") || both.contains("https://"))
      return fail_at("spec.alibaba.tags." + key, "Alibaba Cloud allows no URL in a tag");
  }
  return check_tags(alibaba.tags,
                    {.most = 17,
                     .longest_key = 128,
                     .longest_value = 128,
                     .reserved_prefixes = {kOwnTagPrefix, "acs:", "aliyun"}},
                    "spec.alibaba.tags");
}

}  // namespace weir
