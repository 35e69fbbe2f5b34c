#include "providers/alibaba/instances.hpp"

#include "manifest/json.hpp"
#include "model/text.hpp"
#include "providers/cloud/credential_sources.hpp"

namespace weir::providers::alibaba {
namespace {

constexpr Duration kRememberFor = 1h;
/// A new instance is Stopped for a moment before it first starts. Its creation is dated only to the minute.
constexpr Duration kFirstStartWithin = 3min;
/// A filter by tag silently finds no more than this.
constexpr std::size_t kMostFoundByTag = 1000;

std::string tag_of(const Document& item, std::string_view key) {
  for (const Document& tag : item["Tags"]["Tag"].children()) {
    if (tag["TagKey"].text() == key) return tag["TagValue"].text();
  }
  return "";
}

Instance read_instance(const Document& item) {
  Instance instance{.id = item["InstanceId"].text(),
                    .token = tag_of(item, kLaunchTag),
                    .launched_at = item["CreationTime"].time().value_or(os::now()),
                    .zone = item["ZoneId"].text(),
                    .private_ip = item["VpcAttributes"]["PrivateIpAddress"]["IpAddress"].first().text(),
                    .public_ip = first_of({item["PublicIpAddress"]["IpAddress"].first().text(),
                                           item["EipAddress"]["IpAddress"].text()})};
  const std::string status = item["Status"].text();
  const bool may_be_starting = os::now() < instance.launched_at + kFirstStartWithin;
  if (status == "Stopping" || (status == "Stopped" && !may_be_starting)) {
    instance.state = InstanceState::Stopped;
    instance.reason = "its status is " + status;
  }
  for (const Document& lock : item["OperationLocks"]["LockReason"].children()) {
    instance.reason = "it is locked: " + lock["LockReason"].text();
    instance.was_reclaimed |= lower(lock["LockReason"].text()) == "recycling";
  }
  return instance;
}

bool is_on_its_way_out(const Instance& instance) {
  return instance.state >= InstanceState::Terminating || instance.was_reclaimed;
}

}  // namespace

void Instances::remember(const Instance& instance) {
  const Time now = os::now();
  const std::scoped_lock lock(mutex_);
  std::erase_if(memories_, [&](const auto& each) { return each.second.forget_at <= now; });
  const auto known = memories_.find(instance.id);
  if (known == memories_.end() || is_on_its_way_out(instance))
    memories_[instance.id] = {.instance = instance, .forget_at = now + kRememberFor};
}

std::optional<Instance> Instances::recall(const std::string& id) {
  const std::scoped_lock lock(mutex_);
  const auto known = memories_.find(id);
  return known == memories_.end() ? std::nullopt : std::optional(known->second.instance);
}

Outcome<std::vector<Document>> Instances::describe(Parameters wanted, Deadline deadline) {
  Action action{"DescribeInstances", std::move(wanted)};
  action.parameters["MaxResults"] = "100";
  std::vector<Document> items;
  do {
    const Document page = WEIR_TRY(api_.call(action, deadline));
    if (!page["Instances"]) return unknown("the reply to DescribeInstances has no instances");
    std::ranges::move(page["Instances"]["Instance"].children(), std::back_inserter(items));
    action.parameters["NextToken"] = page["NextToken"].text();
  } while (!action.parameters["NextToken"].empty());
  return items;
}

std::vector<Instance> Instances::ours_among(const std::vector<Document>& items) {
  std::vector<Instance> instances;
  for (const Document& item : items) {
    if (tag_of(item, kInstallationTag) != installation_) continue;
    Instance& instance = instances.emplace_back(read_instance(item));
    const bool is_released = recall(instance.id).value_or(instance).state == InstanceState::Terminating;
    if (is_released && item["Status"].text() == "Stopping") instance.state = InstanceState::Terminating;
    if (instance.was_reclaimed && !is_released) remember(instance);
  }
  return instances;
}

std::optional<Instance> Instances::trace(const std::string& id, Deadline deadline) {
  std::optional<Instance> instance = recall(id);
  if (!instance) return std::nullopt;
  if (!is_on_its_way_out(*instance)) {
    const Action action{"DescribeInstanceHistoryEvents",
                        {{"InstanceId", id}, {"InstanceEventType.1", "SystemFailure.Delete"}}};
    const Document events = api_.call(action, deadline).value_or(Document());
    const Document failure = events["InstanceSystemEventSet"]["InstanceSystemEventType"].first();
    if (!failure) return std::nullopt;
    instance->reason = first_of({failure["Reason"].text(), "ECS could not create it"});
    instance->refusal = Refusal::NoCapacity;
    instance->terminated_at = failure["EventPublishTime"].time();
  }
  instance->state = InstanceState::Terminated;
  return instance;
}

Outcome<std::optional<Instance>> Instances::find(const std::string& id, Deadline deadline) {
  manifest::JsonWriter ids;
  ids.begin_list();
  ids.text(id);
  ids.end_list();
  const std::vector<Document> items = WEIR_TRY(describe({{"InstanceIds", ids.take()}}, deadline));
  if (items.empty()) return trace(id, deadline);
  const std::vector<Instance> ours = ours_among(items);
  const auto found = std::ranges::find(ours, id, &Instance::id);
  return found == ours.end() ? std::nullopt : std::optional(*found);
}

Outcome<std::vector<Instance>> Instances::list(Deadline deadline) {
  std::vector<Document> items =
      WEIR_TRY(describe({{"Tag.1.Key", kInstallationTag}, {"Tag.1.Value", installation_}}, deadline));
  if (items.size() >= kMostFoundByTag) items = WEIR_TRY(describe({}, deadline));
  return ours_among(items);
}

}  // namespace weir::providers::alibaba
