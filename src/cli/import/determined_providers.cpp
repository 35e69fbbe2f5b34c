#include "cli/import/determined.hpp"
#include "model/catalog.hpp"
#include "model/ec2_shapes.hpp"
#include "model/text.hpp"

namespace weir::cli {
namespace {

using Section = Settings::Section;
using Texts = std::vector<std::string>;

constexpr int kUsualDiskSize = 200;
constexpr Duration kUsualPeriod = 20min;

std::string text_or(const Section& setting, std::string_view fallback) {
  return setting ? setting.text() : std::string(fallback);
}

Texts list_of(const Section& setting) {
  const std::string text = setting.text();
  return text.empty() ? Texts() : Texts{text};
}

Disk disk_of(const Section& size) {
  return {.size = gibibytes(std::max(size.take<int>().value_or(kUsualDiskSize), 0))};
}

void put_aws_into(NodeGroupSpec& group, const Section& provider) {
  const Section network = provider["network_interface"];
  AwsSettings& aws = group.aws.emplace(
      AwsSettings{.region = provider["region"].text(),
                  .image_id = provider["image_id"].text(),
                  .subnet_ids = list_of(network["subnet_id"]),
                  .security_group_ids = list_of(network["security_group_id"]),
                  .instance_profile = provider["iam_instance_profile_arn"].text(),
                  .key_name = provider["ssh_key_name"].text(),
                  .root_volume = disk_of(provider["root_volume_size"]),
                  .public_ip = network["public_ip"].take<bool>().value_or(true),
                  .instance_name = text_or(provider["instance_name"], "determined-ai-agent"),
                  .ownership_tag = {.key = text_or(provider["tag_key"], "managed_by"),
                                    .value = text_or(provider["tag_value"], OwnershipTag{}.value)},
                  .log_group = provider["log_group"].text(),
                  .log_stream = provider["log_stream"].text()});
  for (const Section& tag : provider["custom_tags"].items())
    aws.tags[tag["key"].text()] = tag["value"].text();
  provider["tag_value"].remark(
      "a Determined master that still runs would take Weir's nodes for its own by this tag, and end them");

  InstanceType& type = group.instance_types.emplace_back(text_or(provider["instance_type"], "g4dn.metal"));
  const int slots = provider["instance_slots"].take<int>().value_or(0);
  if (const CatalogEntry* known = find_in_catalog(ProviderKind::Aws, type.name); known == nullptr) {
    type =
        ec2_type_without_gpus(type.name).value_or(InstanceType{.name = type.name, .gpus = {.count = slots}});
  } else if (slots != known->type.gpus.count) {
    provider["instance_slots"].remark(fmt::format("not carried over: a {} has {}, and all are offered",
                                                  type.name, counted(known->type.gpus.count, "GPU")));
  }
  if (provider["spot"].take<bool>() != true) return;
  group.purchase = {Purchase::Spot};
  if (const Section price = provider["spot_max_price"];
      price && !price.text().empty() && price.text() != "OnDemand")
    group.spot = SpotSettings{.max_price = price.take<Money>()};
}

/// Those of Compute Engine's predefined N1 types follow from their names.
void put_shape_into(InstanceType& type) {
  const ByName<std::int64_t> mebibytes_per_cpu{{"standard", 3840}, {"highmem", 6656}, {"highcpu", 921}};
  const std::vector<std::string_view> parts = split(type.name, '-');
  if (parts.size() != 3 || parts[0] != "n1" || !mebibytes_per_cpu.contains(parts[1])) return;
  const std::int64_t cpus = std::clamp<std::int64_t>(parse_integer(parts[2]).value_or(0), 0, 1000);
  type.cpus = whole_cpus(cpus);
  type.memory = mebibytes(cpus * mebibytes_per_cpu.find(parts[1])->second);
}

void put_gcp_into(NodeGroupSpec& group, const Section& provider) {
  const Section network = provider["network_interface"];
  const Section account = provider["service_account"];
  GcpSettings& gcp = group.gcp.emplace(GcpSettings{
      .project = provider["project"].text(),
      .zones = list_of(provider["zone"]),
      .image = provider["boot_disk_source_image"].text(),
      .boot_disk = disk_of(provider["boot_disk_size"]),
      .network = network["network"].text(),
      .subnetwork = network["subnetwork"].text(),
      .external_ip = network["external_ip"].take<bool>().value_or(false),
      .network_tags = provider["network_tags"].take<Texts>().value_or(Texts()),
      .service_account = account["email"].text(),
      .scopes = account["scopes"].take<Texts>().value_or(Texts()),
      .name_prefix = text_or(provider["name_prefix"], GcpSettings{}.name_prefix),
      .operation_timeout =
          provider["operation_timeout_period"].take<Duration>().value_or(GcpSettings{}.operation_timeout)});
  gcp.labels[text_or(provider["label_key"], "managed-by")] = text_or(provider["label_value"], "weir");
  provider["label_value"].remark(
      "a Determined master that still runs would take Weir's nodes for its own by this label, and end them");

  const Section instance = provider["instance_type"];
  InstanceType& type = group.instance_types.emplace_back(text_or(instance["machine_type"], "n1-standard-32"));
  const std::string accelerator = text_or(instance["gpu_type"], "nvidia-tesla-t4");
  const int gpus = instance["gpu_num"].take<int>().value_or(4);
  if (instance["preemptible"].take<bool>() == true) group.purchase = {Purchase::Spot};
  if (find_in_catalog(ProviderKind::Gcp, type.name) != nullptr) return;
  put_shape_into(type);
  if (gpus == 0) return;
  type.accelerator = accelerator;
  type.gpus = {.model = replaced(replaced(accelerator, "nvidia-", ""), "tesla-", ""), .count = gpus};
}

void put_agent_into(NodeGroupSpec& group, const Section& provider) {
  if (const std::string script = provider["startup_script"].text(); !script.empty())
    group.lifecycle = Lifecycle{.node_bootstrapped = {{.name = "startup script", .text = script}}};
  provider["master_url"].remark(
      "not carried over: nodes reach Weir at its --advertise-url, or the group's serverUrl");
  provider["master_cert_name"].remark("not carried over: nodes pin Weir's own CA");
  if (!provider["agent_docker_image"]) return;
  const std::string network = provider["agent_docker_network"].text();
  group.agent = AgentSettings{.image = provider["agent_docker_image"].text(),
                              .runtime = provider["agent_docker_runtime"].text(),
                              .network = network};
  provider["agent_docker_image"].remark(
      "Weir runs its own agent in this image, and jobs too; remove spec.agent to run both on the node");
}

}  // namespace

NodeGroupSpec rented_group_for(const Section& provider) {
  const std::string type = provider["type"].text();
  NodeGroupSpec group;
  if (type != "aws" && type != "gcp") {
    provider["type"].remark("not carried over: the group is static, since only aws and gcp rent nodes");
    return group;
  }
  group.provider = type == "aws" ? ProviderKind::Aws : ProviderKind::Gcp;
  group.min_nodes = provider["min_instances"].take<int>().value_or(0);
  group.max_nodes = provider["max_instances"].take<int>().value_or(5);
  group.scale_down_after = Timeout{provider["max_idle_agent_period"].take<Duration>().value_or(kUsualPeriod)};
  group.boot_timeout = Timeout{provider["max_agent_starting_period"].take<Duration>().value_or(kUsualPeriod)};
  // Determined never moves a running task.
  group.consolidate_after = Timeout{};
  (type == "aws" ? put_aws_into : put_gcp_into)(group, provider);
  put_agent_into(group, provider);
  return group;
}

}  // namespace weir::cli
