#include "providers/gcp/offers.hpp"

#include <set>

#include "model/text.hpp"
#include "providers/gcp/launch.hpp"

namespace weir::providers::gcp {
namespace {

using ByName = std::map<std::string, Document>;

/// Those of `names` that a zone has in one of its collections.
Outcome<ByName> look_up(Api& api, const std::string& collection, const std::set<std::string>& names,
                        Deadline deadline) {
  ByName found;
  if (names.empty()) return found;
  const Call call{.path = api.in_project(collection),
                  .query = {{"filter", fmt::format(R"-(name eq "({})")-", join(names, "|"))}}};
  for (const Document& item : WEIR_TRY(api.items(call, deadline))) found[item["name"].text()] = item;
  // No list has the custom machine types.
  for (const std::string& name : names) {
    if (!name.contains("custom-")) continue;
    const Outcome<Document> custom = api.call({.path = fmt::format("{}/{}", call.path, name)}, deadline);
    if (!custom && !is_not_found(custom.error())) return Failed(custom.error());
    if (custom) found[name] = *custom;
  }
  return found;
}

Outcome<Labels> parts_of(const InstanceType& type, const Document& machine) {
  Labels parts{{detail::kCores, machine["guestCpus"].text()},
               {detail::kMemoryMib, machine["memoryMb"].text()}};
  put(parts, detail::kLocalSsds, machine["bundledLocalSsds"]["partitionCount"].text());
  const Document built_in = machine["accelerators"].first();
  const bool attaches = !type.accelerator.empty();
  if (type.gpus.count > 0 && !built_in && !attaches)
    return refused(Refusal::BadConfiguration, "{} has no GPUs of its own; name an accelerator", type.name);
  put(parts, detail::kAccelerator, attaches ? type.accelerator : built_in["guestAcceleratorType"].text());
  put(parts, detail::kAcceleratorCount,
      attaches ? std::to_string(type.gpus.count) : built_in["guestAcceleratorCount"].text());
  return parts;
}

}  // namespace

Outcome<std::vector<Offer>> find_offers(Api& api, const NodeGroupSpec& group, Deadline deadline) {
  std::set<std::string> machine_names;
  std::set<std::string> accelerator_names;
  for (const InstanceType& type : group.instance_types) {
    machine_names.insert(type.name);
    if (!type.accelerator.empty()) accelerator_names.insert(type.accelerator);
  }
  std::map<std::string, ByName> machines;
  std::map<std::string, ByName> accelerators;
  for (const std::string& zone : group.gcp.value().zones) {
    machines[zone] =
        WEIR_TRY(look_up(api, fmt::format("zones/{}/machineTypes", zone), machine_names, deadline));
    accelerators[zone] =
        WEIR_TRY(look_up(api, fmt::format("zones/{}/acceleratorTypes", zone), accelerator_names, deadline));
  }

  std::vector<Offer> offers;
  for (Offer& offer : declared_offers(group)) {
    const InstanceType& type = offer.type;
    const Document machine = machines[offer.zone][type.name];
    if (!machine || (!type.accelerator.empty() && !accelerators[offer.zone].contains(type.accelerator)))
      continue;
    offer.details = WEIR_TRY(parts_of(type, machine));
    offers.push_back(std::move(offer));
  }
  return offers;
}

Outcome<> check_links(Api& api, const GcpSettings& gcp, Deadline deadline) {
  std::set<std::string> links{image_link(gcp), network_link(gcp)};
  for (const std::string& zone : gcp.zones) links.insert(subnetwork_link(gcp, zone));
  links.erase("");
  for (const std::string& link : links) {
    const std::size_t project_at = link.find("projects/");
    const std::string path =
        project_at == std::string::npos ? api.in_project(link) : "compute/v1/" + link.substr(project_at);
    WEIR_TRY(only_if_misconfigured(api.call({.path = path}, deadline)));
  }
  return {};
}

}  // namespace weir::providers::gcp
