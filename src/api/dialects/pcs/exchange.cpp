#include "api/dialects/pcs/exchange.hpp"

#include "api/dialects/ranges.hpp"
#include "auth/crypto.hpp"
#include "control/dependents.hpp"
#include "control/views.hpp"
#include "model/text.hpp"

namespace weir::api::pcs {
namespace {

constexpr std::string_view kGroupType = "ComputeNodeGroup";
constexpr std::string_view kQueueType = "Queue";

template <class Record, class Native>
std::vector<Found<Native, Record>> all_with_record(const ByName<Native>& resources) {
  std::vector<Found<Native, Record>> found;
  for (const auto& [name, resource] : resources) {
    if (auto record = recall<Record>(resource.metadata.annotations))
      found.push_back({&resource, *std::move(record)});
  }
  return found;
}

/// For a member whose own name is taken. Weir's names have up to 63 characters.
std::string longer_name(const Cluster& cluster, const std::string& name) {
  return fmt::format("{}.{}", cluster.metadata().name.substr(0, 62 - name.size()), name);
}

/// A copy that someone has applied under another name is not among them.
template <class Record, class Native>
std::vector<Found<Native, Record>> members_of(const Cluster& cluster, const ByName<Native>& resources) {
  auto members = all_with_record<Record>(resources);
  std::erase_if(members, [&](const auto& each) {
    const std::string& name = each.metadata().name;
    return !control::is_part_of(each.metadata(), cluster.metadata().name) ||
           (name != each.record.name && name != longer_name(cluster, each.record.name));
  });
  return members;
}

template <class Member>
Result<Member> find_member(const Exchange& exchange, const Cluster& cluster, std::vector<Member> members) {
  const auto& [type, identifier] = exchange.subject;
  for (Member& each : members) {
    if (each.record.name == identifier || exchange.id_of(each.metadata()) == identifier)
      return std::move(each);
  }
  return fail(ErrorCode::NotFound, "the cluster {} has no {} {}", cluster.metadata().name, type, identifier);
}

Result<std::string> name_new(const Exchange& exchange, const Cluster& cluster, const auto& members,
                             const auto& resources) {
  const auto& [type, name] = exchange.subject;
  if (find_member(exchange, cluster, members))
    return fail(ErrorCode::Conflict, "the cluster {} has a {} {} already", cluster.metadata().name, type,
                name);
  if (!resources.contains(name)) return name;
  std::string longer = longer_name(cluster, name);
  if (!resources.contains(longer)) return longer;
  return fail(ErrorCode::Conflict, "Weir has other resources called {} and {}; choose another name", name,
              longer);
}

std::string_view status_of(NodeGroupState state) {
  switch (state) {
    case NodeGroupState::Creating: return "CREATING";
    case NodeGroupState::CreateFailed: return "CREATE_FAILED";
    // PCS's status tells of provisioning, and not of health.
    case NodeGroupState::Paused:
    case NodeGroupState::Active: return "ACTIVE";
    case NodeGroupState::Updating: return "UPDATING";
    case NodeGroupState::UpdateFailed: return "UPDATE_FAILED";
    case NodeGroupState::Suspending: return "SUSPENDING";
    case NodeGroupState::Suspended: return "SUSPENDED";
    case NodeGroupState::Resuming: return "RESUMING";
    case NodeGroupState::Deleting: return "DELETING";
    case NodeGroupState::DeleteFailed: return "DELETE_FAILED";
    case NodeGroupState::Deleted: return "DELETED";
  }
  std::unreachable();
}

Json summary_of(const Exchange& exchange, const Metadata& metadata, std::string_view name,
                std::string_view arn, std::string_view status) {
  return Json::map({{"name", name},
                    {"id", exchange.id_of(metadata)},
                    {"arn", arn},
                    {"createdAt", metadata.created_at.value_or(Time())},
                    {"modifiedAt", metadata.modified_at.value_or(Time())},
                    {"status", status}});
}

}  // namespace

std::vector<Cluster> Exchange::clusters() const {
  std::vector<Cluster> all = all_with_record<ClusterRecord>(state.configuration.workspaces);
  std::erase_if(all,
                [&](const Cluster& each) { return !may(call.caller, Right::view(each.metadata().name)); });
  return all;
}

std::vector<Group> Exchange::groups_of(const Cluster& cluster) const {
  return members_of<GroupRecord>(cluster, state.configuration.groups);
}

std::vector<Queue> Exchange::queues_of(const Cluster& cluster) const {
  return members_of<QueueRecord>(cluster, state.configuration.pools);
}

Result<Cluster> Exchange::find_cluster(const std::string& identifier) {
  WEIR_TRY(check_identifier(identifier, kLongestClusterName, "clusterIdentifier"));
  subject = {.type = "Cluster", .id = identifier};
  for (Cluster& each : all_with_record<ClusterRecord>(state.configuration.workspaces)) {
    if (each.metadata().name != identifier && id_of(each.metadata()) != identifier) continue;
    WEIR_TRY(authorize(call.caller, Right::view(each.metadata().name)));
    return std::move(each);
  }
  return fail(ErrorCode::NotFound, "there is no cluster {}", identifier);
}

Result<Group> Exchange::find_group(const Cluster& cluster, const std::string& identifier) {
  WEIR_TRY(check_identifier(identifier, kLongestMemberName, "computeNodeGroupIdentifier"));
  subject = {.type = kGroupType, .id = identifier};
  return find_member(*this, cluster, groups_of(cluster));
}

Result<Queue> Exchange::find_queue(const Cluster& cluster, const std::string& identifier) {
  WEIR_TRY(check_identifier(identifier, kLongestMemberName, "queueIdentifier"));
  subject = {.type = kQueueType, .id = identifier};
  return find_member(*this, cluster, queues_of(cluster));
}

Result<std::string> Exchange::name_new_group(const Cluster& cluster, const std::string& name) {
  subject = {.type = kGroupType, .id = name};
  return name_new(*this, cluster, groups_of(cluster), state.configuration.groups);
}

Result<std::string> Exchange::name_new_queue(const Cluster& cluster, const std::string& name) {
  subject = {.type = kQueueType, .id = name};
  return name_new(*this, cluster, queues_of(cluster), state.configuration.pools);
}

std::string Exchange::id_of(const Metadata& metadata) const {
  return "pcs_" + auth::sha256_hex(state.installation + metadata.uid).substr(0, 10);
}

std::string Exchange::arn_of(const Cluster& cluster) const {
  return fmt::format("arn:aws:pcs:{}:{}:cluster/{}", call.services.pcs.region, account_number(state),
                     id_of(cluster.metadata()));
}

std::string Exchange::arn_of(const Cluster& cluster, const Group& group) const {
  return fmt::format("{}/computenodegroup/{}", arn_of(cluster), id_of(group.metadata()));
}

std::string Exchange::arn_of(const Cluster& cluster, const Queue& queue) const {
  return fmt::format("{}/queue/{}", arn_of(cluster), id_of(queue.metadata()));
}

Json Exchange::summary(const Cluster& cluster) const {
  return summary_of(*this, cluster.metadata(), cluster.metadata().name, arn_of(cluster), "ACTIVE");
}

Json Exchange::summary(const Cluster& cluster, const Group& group) const {
  return summary_of(*this, group.metadata(), group.record.name, arn_of(cluster, group),
                    status_of(control::present(state, *group.native).status.state))
      .add("clusterId", id_of(cluster.metadata()));
}

Json Exchange::summary(const Cluster& cluster, const Queue& queue) const {
  return summary_of(*this, queue.metadata(), queue.record.name, arn_of(cluster, queue), "ACTIVE")
      .add("clusterId", id_of(cluster.metadata()));
}

Result<Json> Exchange::page(std::string_view key, std::string_view scope, const Paging& paging,
                            const ByName<Json>& items) const {
  constexpr int kUsualPage = 10;
  constexpr Duration kTokenLifetime = 24h;
  WEIR_TRY(check_range(paging.most, 1, 100, "maxResults"));
  // A token names the first item of its page, so a page neither skips nor repeats while others come and go.
  const auto token_for = [&](std::string_view first, std::string_view expiry) {
    const std::string text = fmt::format("{}~{}", first, expiry);
    return fmt::format("{}~{}", text,
                       call.services.sealer.sign("page", fmt::format("{} {} {}", key, scope, text)));
  };
  auto next = items.begin();
  if (paging.token) {
    const std::vector<std::string_view> parts = split(*paging.token, '~');
    if (parts.size() != 3 || !auth::constant_time_equal(*paging.token, token_for(parts[0], parts[1])))
      return fail_at("nextToken", "this is not from a page of this list");
    if (WEIR_TRY(parse<Time>(parts[1])) <= state.now)
      return fail_at(std::string(kExpiredToken), "the nextToken is more than a day old; list from the start");
    next = items.lower_bound(parts[0]);
  }
  std::vector<Json> listed;
  for (; next != items.end() && std::ssize(listed) < paging.most.value_or(kUsualPage); ++next)
    listed.push_back(next->second);
  Json reply = Json::map({{key, listed}});
  if (next != items.end())
    reply.add("nextToken", token_for(next->first, to_text(state.now + kTokenLifetime)));
  return reply;
}

void note_slurm_settings(std::vector<std::string>& lines, std::string_view field,
                         const Items<CustomSetting>& settings) {
  std::vector<std::string> names;
  for (const CustomSetting& each : settings.value_or(std::vector<CustomSetting>()))
    names.push_back(in_quotes(each.name));
  if (!names.empty())
    lines.push_back(
        fmt::format("slurmConfiguration.{} ({}): Weir schedules without Slurm", field, join_some(names)));
}

Json error_info(const std::vector<std::string>& not_acted_on, const std::vector<std::string>& errors) {
  std::vector<Json> entries;
  for (const std::string& each : errors)
    entries.push_back(Json::map({{"code", "ProvisioningError"}, {"message", each}}));
  for (const std::string& each : not_acted_on)
    entries.push_back(Json::map({{"code", "NotActedOn"}, {"message", each}}));
  return Json::unless_empty(entries);
}

}  // namespace weir::api::pcs
