#include "providers/gcp/rights.hpp"

#include "providers/cloud/diagnosis.hpp"
#include "providers/gcp/json_body.hpp"

namespace weir::providers::gcp {
namespace {

std::vector<std::string> permissions_on_project(const NodeGroupSpec& group) {
  const GcpSettings& gcp = group.gcp.value();
  std::vector<std::string> needed{
      "compute.instances.create",   "compute.instances.delete",    "compute.instances.get",
      "compute.instances.list",     "compute.instances.setLabels", "compute.instances.setMetadata",
      "compute.disks.create",       "compute.disks.setLabels",     "compute.machineTypes.list",
      "compute.zoneOperations.get", "compute.zoneOperations.list"};
  // A shared VPC's are granted in its own project.
  const bool has_own_network = !gcp.subnetwork.contains("projects/") && !gcp.network.contains("projects/");
  if (has_own_network) needed.emplace_back("compute.subnetworks.use");
  if (has_own_network && gcp.external_ip) needed.emplace_back("compute.subnetworks.useExternalIp");
  if (!gcp.network_tags.empty()) needed.emplace_back("compute.instances.setTags");
  if (!gcp.service_account.empty()) needed.emplace_back("compute.instances.setServiceAccount");
  if (std::ranges::any_of(group.instance_types,
                          [](const InstanceType& type) { return !type.accelerator.empty(); }))
    needed.emplace_back("compute.acceleratorTypes.list");
  return needed;
}

}  // namespace

std::vector<Finding> test_permissions(Api& api, const NodeGroupSpec& group, Deadline deadline) {
  std::vector<Finding> findings;
  const auto test = [&](const char* service, const std::string& resource,
                        const std::vector<std::string>& needed) {
    JsonBody body;
    body.list("permissions", needed);
    const Outcome<Document> reply = api.call({.method = "POST",
                                              .path = fmt::format("v1/{}:testIamPermissions", resource),
                                              .json = body.print(),
                                              .service = service},
                                             deadline);
    if (!reply) return findings.push_back(finding("permissions on " + resource, Failed(reply.error())));
    const std::vector<Document> held = (*reply)["permissions"].children();
    for (const std::string& permission : needed) {
      const bool is_held = std::ranges::count(held, permission, &Document::text) > 0;
      findings.push_back(
          finding(permission, is_held ? Outcome<>() : refused(Refusal::Denied, "grant it on {}", resource)));
    }
  };
  test("cloudresourcemanager", "projects/" + api.project(), permissions_on_project(group));
  if (const std::string& account = group.gcp.value().service_account; !account.empty())
    test("iam", "projects/-/serviceAccounts/" + account, {"iam.serviceAccounts.actAs"});
  return findings;
}

}  // namespace weir::providers::gcp
