#pragma once

// What PCS's operations share. A cluster is a workspace, a compute node group a node group, and a queue a
// pool.

#include "api/dialects/pcs/constraints.hpp"
#include "api/dialects/translation.hpp"

namespace weir::api::pcs {

/// A native resource, and the record that makes it one of PCS's. It lasts until the resource changes.
template <class Native, class Record>
struct Found {
  const Native* native;
  Record record;

  const Metadata& metadata() const { return native->metadata; }
};

using Cluster = Found<Workspace, ClusterRecord>;
using Group = Found<NodeGroup, GroupRecord>;
using Queue = Found<Pool, QueueRecord>;

struct InCluster {
  std::string cluster;

  static void describe(auto& field) { field("clusterIdentifier", &InCluster::cluster, "", Use::Required); }
};

struct Paging {
  std::optional<int> most;
  Text token;

  static void describe(auto& field) {
    field("maxResults", &Paging::most);
    field("nextToken", &Paging::token);
  }
};

struct PagingInCluster : InCluster, Paging {
  static void describe(auto& field) {
    InCluster::describe(field);
    Paging::describe(field);
  }
};

/// The field that an error has if a page's token has expired.
inline constexpr std::string_view kExpiredToken = "expired nextToken";

/// One operation under way, on the owning thread.
class Exchange {
 public:
  /// `controller` is null for an operation that only reads.
  Exchange(const Call& call, const manifest::Value& request, const control::State& state,
           control::Controller* controller)
      : call(call), state(state), controller(controller), request_(request) {}

  const Call& call;
  const control::State& state;
  control::Controller* const controller;

  /// What an error is about: the resource that was last looked for.
  struct Subject {
    std::string_view type;
    std::string id;
  } subject;

  template <class Request>
  Result<Request> request() const {
    return read_as<Request>(request_);
  }

  /// Those that the caller may see, by name.
  std::vector<Cluster> clusters() const;
  std::vector<Group> groups_of(const Cluster& cluster) const;
  std::vector<Queue> queues_of(const Cluster& cluster) const;

  Result<Cluster> find_cluster(const std::string& identifier);
  Result<Group> find_group(const Cluster& cluster, const std::string& identifier);
  Result<Queue> find_queue(const Cluster& cluster, const std::string& identifier);

  /// Weir's name for a new group or queue. Refuses if the cluster has one called `name`.
  Result<std::string> name_new_group(const Cluster& cluster, const std::string& name);
  Result<std::string> name_new_queue(const Cluster& cluster, const std::string& name);

  std::string id_of(const Metadata& metadata) const;
  std::string arn_of(const Cluster& cluster) const;
  std::string arn_of(const Cluster& cluster, const Group& group) const;
  std::string arn_of(const Cluster& cluster, const Queue& queue) const;

  /// As lists have them.
  Json summary(const Cluster& cluster) const;
  Json summary(const Cluster& cluster, const Group& group) const;
  Json summary(const Cluster& cluster, const Queue& queue) const;

  /// One page of `items`, which are by Weir's name, under `key`. Tokens for one `key` and `scope` fit no
  /// other.
  Result<Json> page(std::string_view key, std::string_view scope, const Paging& paging,
                    const ByName<Json>& items) const;

 private:
  const manifest::Value& request_;
};

/// Sets the members that `update` gives.
template <class Settings>
void lay_over(Settings& settings, const Settings& update) {
  manifest::for_each_field<Settings>([&](const manifest::Field&, auto member) {
    auto& value = settings.*member;
    const auto& given = update.*member;
    if constexpr (requires { std::decay_t<decltype(*value)>::kIsUpdatedInParts; }) {
      if (value && given) return lay_over(*value, *given);
    }
    if (!manifest::is_empty(given)) value = given;
  });
}

/// Adds a line to `lines` if the client has set anything in `settings`, which only Slurm could act on.
void note_slurm_settings(std::vector<std::string>& lines, std::string_view field,
                         const Items<CustomSetting>& settings);

/// `errorInfo`, or absent if both are empty.
Json error_info(const std::vector<std::string>& not_acted_on, const std::vector<std::string>& errors = {});

// The operations.

Result<Json> create_cluster(Exchange& exchange);
Result<Json> get_cluster(Exchange& exchange);
Result<Json> update_cluster(Exchange& exchange);
Result<Json> delete_cluster(Exchange& exchange);
Result<Json> list_clusters(Exchange& exchange);

Result<Json> create_group(Exchange& exchange);
Result<Json> get_group(Exchange& exchange);
Result<Json> update_group(Exchange& exchange);
Result<Json> delete_group(Exchange& exchange);
Result<Json> list_groups(Exchange& exchange);
Result<Json> register_instance(Exchange& exchange);

Result<Json> create_queue(Exchange& exchange);
Result<Json> get_queue(Exchange& exchange);
Result<Json> update_queue(Exchange& exchange);
Result<Json> delete_queue(Exchange& exchange);
Result<Json> list_queues(Exchange& exchange);

Result<Json> tag_resource(Exchange& exchange);
Result<Json> untag_resource(Exchange& exchange);
Result<Json> list_tags(Exchange& exchange);

}  // namespace weir::api::pcs
