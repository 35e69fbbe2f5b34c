#include "providers/gcp/instances.hpp"

#include "model/text.hpp"
#include "net/url.hpp"
#include "providers/cloud/cloud.hpp"
#include "providers/cloud/timestamp.hpp"
#include "providers/gcp/launch.hpp"

namespace weir::providers::gcp {
namespace {

constexpr Duration kPatienceForHistories = 8s;
constexpr auto kStatusesOnTheWay = words("PENDING", "PROVISIONING", "STAGING");
/// TERMINATED is among them: it only means stopped.
constexpr auto kStatusesAtRest =
    words("STOPPING", "STOPPED", "SUSPENDING", "SUSPENDED", "DEPROVISIONING", "TERMINATED");

std::string zone_in(const std::string& id) {
  return net::percent_encode(id.substr(0, id.find('/')));
}

void give_reason(Instance& instance, const History& history) {
  if (history.failure_to_create) {
    instance.reason = history.failure_to_create->message;
    instance.refusal = history.failure_to_create->refusal;
  } else if (history.was_preempted) {
    instance.reason = "Compute Engine has preempted it";
    instance.was_reclaimed = true;
  }
}

/// Any warning but that there is nothing to show may mean that something is not shown.
Outcome<> check_complete(const Document& part) {
  const std::string warning = part["warning"]["code"].text();
  if (const Document unreachable = part["unreachables"].first())
    return unknown("the listing lacks {}, which Compute Engine cannot reach", unreachable.text());
  if (warning.empty() || warning == "NO_RESULTS_ON_PAGE") return {};
  return unknown("the listing may lack instances: {}: {}", warning, part["warning"]["message"].text());
}

}  // namespace

std::string Instances::path_of(const std::string& id) const {
  return api_.in_project(
      fmt::format("zones/{}/instances/{}", zone_in(id), net::percent_encode(last_segment(id))));
}

bool Instances::is_ours(const Document& resource) const {
  return resource["labels"][kInstallationTag].text() == installation_;
}

Instance Instances::describe(const Document& resource, Deadline deadline) {
  const std::string name = resource["name"].text();
  const std::string zone = last_segment(resource["zone"].text());
  const std::string status = resource["status"].text();
  const Document interface = resource["networkInterfaces"].first();
  Instance instance{.id = zone + '/' + name,
                    .token = resource["labels"][kLaunchTag].text(),
                    .launched_at = resource["creationTimestamp"].time().value_or(os::now()),
                    .zone = zone,
                    .private_ip = interface["networkIP"].text(),
                    .public_ip = interface["accessConfigs"].first()["natIP"].text()};
  const bool is_at_rest = std::ranges::count(kStatusesAtRest, status) > 0;
  const bool is_late =
      resource["labels"][kCreateByLabel].integer().value_or(INT64_MAX) <= unix_seconds(os::now());
  const bool may_be_overdue = is_late && std::ranges::count(kStatusesOnTheWay, status) > 0;
  if (!is_at_rest && !may_be_overdue) return instance;

  const History history = read_history(api_, zone, name, deadline).value_or(History{});
  if (history.is_being_created && is_late) {
    instance.reason = "its creation has taken longer than the operationTimeout";
    instance.refusal = Refusal::NoCapacity;
  } else if (is_at_rest && !history.is_being_created) {
    instance.reason = "its status is " + status;
    give_reason(instance, history);
  } else if (!history.is_being_deleted) {
    // One whose creation is failing stops before its operation says why.
    return instance;
  }
  instance.state = history.is_being_deleted ? InstanceState::Terminating : InstanceState::Stopped;
  return instance;
}

std::optional<Instance> Instances::trace(const std::string& id, Deadline deadline) {
  const std::string name = last_segment(id);
  const std::size_t token_at = name.rfind(installation_ + '-');
  if (token_at == std::string::npos) return std::nullopt;
  const History history = read_history(api_, zone_in(id), name, deadline).value_or(History{});
  Instance instance{.id = id,
                    .token = name.substr(token_at),
                    .launched_at = history.asked_at.value_or(os::now()),
                    .zone = zone_in(id)};
  if (history.is_being_created) return instance;
  if (!history.is_being_deleted && !history.ended_at) return std::nullopt;
  instance.state = history.is_being_deleted ? InstanceState::Terminating : InstanceState::Terminated;
  if (!history.is_being_deleted) instance.terminated_at = history.ended_at;
  give_reason(instance, history);
  return instance;
}

Outcome<std::optional<Instance>> Instances::get(const std::string& id, Deadline deadline) {
  const Document resource = WEIR_TRY(api_.call({.path = path_of(id)}, deadline));
  if (resource["kind"].text() != "compute#instance") return unknown("the reply is not an instance");
  if (!is_ours(resource)) return std::nullopt;
  return describe(resource, deadline.share(kPatienceForHistories));
}

Outcome<std::optional<Instance>> Instances::find(const std::string& id, Deadline deadline) {
  Outcome<std::optional<Instance>> there = get(id, deadline);
  return there || !is_not_found(there.error()) ? there : trace(id, deadline);
}

Outcome<std::vector<Instance>> Instances::list(Deadline deadline) {
  const Call call{.path = api_.in_project("aggregated/instances"),
                  .query = {{"filter", fmt::format(R"(labels.{} = "{}")", kInstallationTag, installation_)},
                            {"returnPartialSuccess", "true"}}};
  const std::vector<Document> pages = WEIR_TRY(api_.pages(call, deadline));
  const Deadline for_histories = deadline.share(kPatienceForHistories);
  std::vector<Instance> instances;
  for (const Document& page : pages) {
    WEIR_TRY(check_complete(page));
    for (const Document& zone : page["items"].children()) {
      WEIR_TRY(check_complete(zone));
      for (const Document& resource : zone["instances"].children()) {
        if (is_ours(resource)) instances.push_back(describe(resource, for_histories));
      }
    }
  }
  return instances;
}

Outcome<> Instances::remove(const std::string& id, Deadline deadline) {
  const Outcome<Document> operation = api_.call({.method = "DELETE", .path = path_of(id)}, deadline);
  if (!operation) return is_not_found(operation.error()) ? Outcome<>() : Failed(operation.error());
  const std::optional<Fault> failure = failure_of(*operation);
  return failure ? Failed(*failure) : Outcome<>();
}

}  // namespace weir::providers::gcp
