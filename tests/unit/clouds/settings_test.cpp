#include <gmock/gmock.h>

#include "manifest/codec.hpp"
#include "manifest/yaml.hpp"
#include "model/node_group.hpp"

namespace weir {
namespace {

using Cases = std::vector<std::pair<std::string, std::string>>;

/// The field that is blamed once `yaml` is laid over sound settings.
template <class Settings>
std::string blamed(Settings settings, const std::string& yaml) {
  manifest::Value changes = manifest::read_yaml("test", yaml).value().front();
  // The one member that must be given. GCP's settings have none, and skip it.
  changes.children.push_back({.kind = manifest::Value::Kind::Text, .text = "region-1", .key = "region"});
  EXPECT_TRUE(manifest::read(changes, settings, manifest::Reading::Lenient)) << yaml;
  const Result<> checked = check(settings);
  return checked ? "" : checked.error().field.substr(checked.error().field.find('.', 5) + 1);
}

const AwsSettings kAws{.region = "us-east-1", .image_id = "ami-1"};
const GcpSettings kGcp{.project = "p", .zones = {"us-central1-a"}, .image = "gpu"};
const AlibabaSettings kAlibaba{
    .region = "cn-hangzhou", .image_id = "m-1", .vswitch_ids = {"vsw-1"}, .security_group_ids = {"sg-1"}};

TEST(CloudSettings, SendCredentialsInTheClearOnlyToThisMachine) {
  for (const std::string url :
       {"https://ec2.example.com/a", "http://127.0.0.1:5000", "http://localhost", "http://[::1]:1"})
    EXPECT_EQ(blamed(kAws, fmt::format("endpoint: '{}'", url)), "") << url;
  for (const std::string url :
       {"http://example.com", "http://127.0.0.1.example.com", "http://127.0.0.1@example.com",
        "http://localhost.example.com", "ftp://example.com", "https://", "https://a/?b"})
    EXPECT_EQ(blamed(kAws, fmt::format("endpoint: '{}'", url)), "endpoint") << url;
}

TEST(CloudSettings, OfAwsAreHeldToItsLimits) {
  const Cases cases{
      {"tags: {team: 'a b/c'}", ""},
      {"region: example.com/", "region"},
      {"imageId: ''", "imageId"},
      {"launchTemplate: {id: lt-1, name: a}", "launchTemplate"},
      {"launchTemplate: {id: lt-1, version: latest}", "launchTemplate.version"},
      {"subnetIds: [subnet-1, subnet-1]", "subnetIds[1]"},
      {"rootVolume: {size: 1500Mi}", "rootVolume.size"},
      {"tags: {Weir-Installation: a}", "tags.Weir-Installation"},
      {"tags: {'aws:a': a}", "tags.aws:a"},
      {"tags: {Name: a}", "tags.Name"},
      {"tags: {managed-by: a}", "tags.managed-by"},
      {"tags: {a: " + std::string(257, 'a') + "}", "tags.a"},
      {"ownershipTag: {key: weir-launch}", "ownershipTag"},
      {"logStream: a", "logStream"},
  };
  for (const auto& [yaml, field] : cases) EXPECT_EQ(blamed(kAws, yaml), field) << yaml;
}

TEST(CloudSettings, OfGcpAreHeldToItsLimits) {
  const Cases cases{
      {"project: 'example.com:p'", ""},
      {"project: p/zones", "project"},
      {"zones: []", "zones"},
      {"image: ../../other", "image"},
      {"labels: {Team: a}", "labels.Team"},
      {"labels: {7a: a}", "labels.7a"},
      {"labels: {weir-group: a}", "labels.weir-group"},
      {"namePrefix: " + std::string(28, 'a'), "namePrefix"},
      {"namePrefix: ''", "namePrefix"},
      {"scopes: [compute]", "scopes"},
      {"credentialsFile: key.json", "credentialsFile"},
      {"operationTimeout: 0", "operationTimeout"},
  };
  for (const auto& [yaml, field] : cases) EXPECT_EQ(blamed(kGcp, yaml), field) << yaml;
}

TEST(CloudSettings, OfAlibabaAreHeldToItsLimits) {
  const Cases cases{
      {"{vSwitchIds: [], securityGroupIds: [], launchTemplate: {name: a}}", ""},
      {"vSwitchIds: []", "vSwitchIds"},
      {"securityGroupIds: []", "securityGroupIds"},
      {"publicBandwidth: 101", "publicBandwidth"},
      {"tags: {a: 'https://b'}", "tags.a"},
      {"tags: {aliyun-a: b}", "tags.aliyun-a"},
  };
  for (const auto& [yaml, field] : cases) EXPECT_EQ(blamed(kAlibaba, yaml), field) << yaml;

  AlibabaSettings tagged = kAlibaba;
  for (int number = 0; number < 17; ++number) tagged.tags[std::to_string(number)];
  EXPECT_TRUE(check(tagged));
  tagged.tags["one more"];
  EXPECT_FALSE(check(tagged));
}

void expect_verdict(ProviderKind provider, bool is_allowed, std::initializer_list<const char*> paths) {
  for (const char* path : paths)
    EXPECT_EQ(check_extra_params({{path, "1"}}, provider).has_value(), is_allowed) << path;
}

TEST(ExtraParams, MayAddWhatWeirDoesNotModel) {
  expect_verdict(ProviderKind::Aws, true,
                 {"EbsOptimized", "Placement.Tenancy", "NetworkInterface.32.InterfaceType",
                  "BlockDeviceMapping.1.Ebs.Iops", "MetadataOptions.HttpPutResponseHopLimit"});
  expect_verdict(ProviderKind::Gcp, true,
                 {"metadata.enable-oslogin", "disks[1].source", "networkInterfaces[0].nicType",
                  "scheduling.minNodeCpus"});
  expect_verdict(ProviderKind::Alibaba, true, {"DataDisk.1.Size", "SpotDuration", "ResourceGroupId"});
}

TEST(ExtraParams, CannotUndoWhatKeepsALaunchSingleTaggedAndMortal) {
  expect_verdict(
      ProviderKind::Aws, false,
      {"ClientToken", "maxcount", "UserData", "TagSpecification.1.Tag.1.Key", "DryRun",
       "InstanceInitiatedShutdownBehavior", "DisableApiTermination", "InstanceType",
       "InstanceMarketOptions.SpotOptions.SpotInstanceType", "BlockDeviceMapping.2.Ebs.DeleteOnTermination"});
  expect_verdict(ProviderKind::Gcp, false,
                 {"name", "labels.a", "deletionProtection", "disks[3].autoDelete",
                  "metadata.startup-script-url", "scheduling.instanceTerminationAction"});
  expect_verdict(ProviderKind::Alibaba, false,
                 {"Amount", "AutoReleaseTime", "InstanceChargeType", "Tag.4.Key", "RegionId", "UserData"});
}

TEST(ExtraParams, CannotReachThoseByAnotherSpellingOrFromAbove) {
  expect_verdict(ProviderKind::Gcp, false,
                 {"deletion_protection", "scheduling", "disks", "disks[0]", "disks[00].boot", "disks.0.boot",
                  "metadata", "metadata.items[0].value", "disks[1000].type", "", "a..b"});
  expect_verdict(ProviderKind::Aws, false, {" MaxCount", "MaxCount=2&a", "NetworkInterfaces.1.SubnetId"});
}

}  // namespace
}  // namespace weir
