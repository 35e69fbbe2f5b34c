#include "providers/gcp/launch.hpp"

#include "auth/crypto.hpp"
#include "model/text.hpp"
#include "providers/cloud/cloud.hpp"
#include "providers/cloud/timestamp.hpp"
#include "providers/gcp/json_body.hpp"

namespace weir::providers::gcp {
namespace {

constexpr std::string_view kMetadataPrefix = "metadata.";

std::string link_to(const std::string& name, const std::string& collection) {
  return name.empty() || name.contains('/') ? name : collection + name;
}

/// A UUID of version 4 to look at.
std::string request_id(const std::string& token) {
  const std::string hex = auth::sha256_hex(token);
  return fmt::format("{}-{}-4{}-8{}-{}", hex.substr(0, 8), hex.substr(8, 4), hex.substr(12, 3),
                     hex.substr(15, 3), hex.substr(18, 12));
}

Labels labels_of(const LaunchRequest& request, const std::string& installation) {
  Labels labels = request.settings.gcp.value().labels;
  lay_over(labels, own_tags(request, installation));
  std::string& group = labels[kGroupTag] = lower(request.group);
  std::ranges::replace_if(group, [](char letter) { return letter == '.' || letter == '@'; }, '_');
  return labels;
}

void add_boot_disk(JsonBody& body, const LaunchRequest& request) {
  const GcpSettings& gcp = request.settings.gcp.value();
  body.flag("disks[0].boot", true);
  body.text("disks[0].initializeParams.sourceImage", image_link(gcp));
  body.text("disks[0].initializeParams.diskType",
            link_to(gcp.boot_disk.type, fmt::format("zones/{}/diskTypes/", request.offer.zone)));
  if (const std::optional<Bytes> size = gcp.boot_disk.size)
    body.text("disks[0].initializeParams.diskSizeGb", std::to_string(size->units() / gibibytes(1).units()));
}

void add_network(JsonBody& body, const LaunchRequest& request) {
  const GcpSettings& gcp = request.settings.gcp.value();
  body.text("networkInterfaces[0].network", network_link(gcp));
  body.text("networkInterfaces[0].subnetwork", subnetwork_link(gcp, request.offer.zone));
  if (gcp.external_ip) body.text("networkInterfaces[0].accessConfigs[0].type", "ONE_TO_ONE_NAT");
  body.list("tags.items", gcp.network_tags);
}

void add_service_account(JsonBody& body, const GcpSettings& gcp) {
  if (gcp.service_account.empty()) return;
  std::vector<std::string> scopes;
  for (const std::string& scope : gcp.scopes)
    scopes.push_back(link_to(scope, "https://www.googleapis.com/auth/"));
  if (scopes.empty()) scopes.emplace_back(kCloudPlatformScope);
  body.text("serviceAccounts[0].email", gcp.service_account);
  body.list("serviceAccounts[0].scopes", scopes);
}

void add_scheduling(JsonBody& body, const Offer& offer) {
  const bool is_spot = offer.purchase == Purchase::Spot;
  body.text("scheduling.provisioningModel", is_spot ? "SPOT" : "STANDARD");
  body.flag("scheduling.automaticRestart", false);
  if (is_spot || offer.type.gpus.count > 0) body.text("scheduling.onHostMaintenance", "TERMINATE");
  // The default is to stop, which keeps the disks on the bill. A standard instance may not have this.
  if (is_spot) body.text("scheduling.instanceTerminationAction", "DELETE");
}

void add_accelerators(JsonBody& body, const Offer& offer) {
  if (offer.type.accelerator.empty()) return;
  body.text("guestAccelerators[0].acceleratorType",
            fmt::format("zones/{}/acceleratorTypes/{}", offer.zone, offer.type.accelerator));
  body.json("guestAccelerators[0].acceleratorCount", std::to_string(offer.type.gpus.count));
}

void add_metadata_and_extras(JsonBody& body, const Labels& extras, const std::string& user_data) {
  int count = 0;
  const auto add_metadata = [&](const std::string& key, const std::string& value) {
    body.map(fmt::format("metadata.items[{}]", count++), {{"key", key}, {"value", value}});
  };
  // Google's guest agent runs this on every boot. Its GPU images often have no cloud-init.
  add_metadata("startup-script", user_data);
  for (const auto& [path, value] : extras) {
    if (path.starts_with(kMetadataPrefix)) {
      add_metadata(path.substr(kMetadataPrefix.size()), value);
    } else {
      body.json(path, value);
    }
  }
}

/// A disk that was there before is not the instance's to take with it.
void tie_new_disks(JsonBody& body, const Labels& labels) {
  for (std::size_t index = 0; index < body.at("disks").children.size(); ++index) {
    const std::string disk = fmt::format("disks[{}]", index);
    const manifest::Value* type = body.at(disk).find("type");
    const bool is_scratch = type != nullptr && type->text == "SCRATCH";
    const bool is_new = body.at(disk).find("source") == nullptr;
    body.flag(disk + ".autoDelete", is_new);
    if (is_new && !is_scratch) body.map(disk + ".initializeParams.labels", labels);
  }
}

}  // namespace

std::string instance_name(const LaunchRequest& request) {
  return request.settings.gcp.value().name_prefix + request.token;
}

std::string image_link(const GcpSettings& gcp) {
  return link_to(gcp.image, "global/images/");
}

std::string network_link(const GcpSettings& gcp) {
  return link_to(gcp.network.empty() && gcp.subnetwork.empty() ? "default" : gcp.network, "global/networks/");
}

std::string subnetwork_link(const GcpSettings& gcp, const std::string& zone) {
  return link_to(gcp.subnetwork, fmt::format("regions/{}/subnetworks/", region_of(zone)));
}

Call insertion(const Api& api, const LaunchRequest& request, const std::string& installation,
               const std::string& user_data) {
  const GcpSettings& gcp = request.settings.gcp.value();
  const Offer& offer = request.offer;
  const Labels labels = labels_of(request, installation);
  JsonBody body;
  body.text("name", instance_name(request));
  body.text("description", "Weir's node " + request.node_name);
  body.text("machineType", fmt::format("zones/{}/machineTypes/{}", offer.zone, offer.type.name));
  body.map("labels", labels);
  body.map("labels",
           {{kCreateByLabel, std::to_string(unix_seconds(request.asked_at + gcp.operation_timeout))}});
  add_boot_disk(body, request);
  add_network(body, request);
  add_service_account(body, gcp);
  add_scheduling(body, offer);
  add_accelerators(body, offer);
  add_metadata_and_extras(body, request.settings.extra_params, user_data);
  tie_new_disks(body, labels);
  return {.method = "POST",
          .path = api.in_project(fmt::format("zones/{}/instances", offer.zone)),
          .query = {{"requestId", request_id(request.token)}},
          .json = body.print()};
}

}  // namespace weir::providers::gcp
