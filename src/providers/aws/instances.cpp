#include "providers/aws/instances.hpp"

#include "providers/cloud/timestamp.hpp"

namespace weir::providers::aws {
namespace {

/// Why an instance that EC2 had accepted never ran.
constexpr auto kFailuresAtLaunch = std::to_array<Meaning>({
    {"Server.InsufficientInstanceCapacity", Refusal::NoCapacity},
    {"Server.InternalError", Refusal::NoCapacity},
    {"Client.VolumeLimitExceeded", Refusal::Quota},
    {"Client.InternalError", Refusal::BadConfiguration},
    {"Client.Invalid", Refusal::BadConfiguration},
});

std::string tag_of(const Document& item, std::string_view key) {
  for (const Document& tag : item["tagSet"].children()) {
    if (tag["key"].text() == key) return tag["value"].text();
  }
  return "";
}

/// The time in "User initiated (2026-11-05 09:30:00 GMT)".
std::optional<Time> time_in(std::string_view reason) {
  const std::size_t open = reason.rfind('(');
  if (open == std::string_view::npos || !reason.ends_with(')')) return std::nullopt;
  return parse_timestamp(reason.substr(open + 1, reason.size() - open - 2));
}

void explain_end(Instance& instance, const Document& item) {
  const std::string code = item["stateReason"]["code"].text();
  instance.reason = item["stateReason"]["message"].text();
  for (const Meaning& failure : kFailuresAtLaunch) {
    if (code.starts_with(failure.part_of_code)) instance.refusal = failure.refusal;
  }
  // Only what is not on demand has a lifecycle. EC2 names no code for the end of a reservation.
  const bool can_be_reclaimed = !item["instanceLifecycle"].text().empty();
  instance.was_reclaimed = can_be_reclaimed && code.starts_with("Server.") && !instance.refusal;
  if (instance.state == InstanceState::Terminated) instance.terminated_at = time_in(item["reason"].text());
}

}  // namespace

Parameters only_of(const std::string& installation) {
  return filters({{fmt::format("tag:{}", kInstallationTag), {installation}}});
}

InstanceState read_state(const Document& state) {
  const std::string name = state["name"].text();
  if (name == "terminated") return InstanceState::Terminated;
  if (name == "shutting-down") return InstanceState::Terminating;
  return name == "stopping" || name == "stopped" ? InstanceState::Stopped : InstanceState::Running;
}

Instance read_instance(const Document& item) {
  Instance instance{.id = item["instanceId"].text(),
                    .token = tag_of(item, kLaunchTag),
                    .state = read_state(item["instanceState"]),
                    .launched_at = item["launchTime"].time().value_or(os::now()),
                    .zone = item["placement"]["availabilityZone"].text(),
                    .private_ip = item["privateIpAddress"].text(),
                    .public_ip = item["ipAddress"].text()};
  if (instance.state != InstanceState::Running) explain_end(instance, item);
  return instance;
}

Outcome<std::vector<Instance>> describe_instances(Api& api, Parameters wanted,
                                                  const std::string& installation, Deadline deadline) {
  std::vector<Instance> instances;
  const Action action{"DescribeInstances", std::move(wanted)};
  for (const Document& reservation : WEIR_TRY(api.describe(action, "reservationSet", deadline))) {
    for (const Document& item : reservation["instancesSet"].children()) {
      if (tag_of(item, kInstallationTag) == installation) instances.push_back(read_instance(item));
    }
  }
  return instances;
}

}  // namespace weir::providers::aws
