#pragma once

#include <map>
#include <set>

#include "control/applications.hpp"
#include "control/live_engine.hpp"
#include "control/readings.hpp"
#include "model/effects.hpp"
#include "model/estimate.hpp"
#include "model/interner.hpp"
#include "model/rows.hpp"
#include "schedule/scheduler.hpp"

namespace weir::control {

/// What operators have declared. Every name in it refers to something in it.
struct Configuration {
  ByName<NodeGroup> groups;
  ByName<Pool> pools;
  ByName<Workspace> workspaces;
  ByName<User> users;
  ByName<Template> templates;
  ByName<Service> services;
  ByName<NodeClass> node_classes;
  ByName<Webhook> webhooks;
};

/// The member of a Configuration, or of Changes, that holds resources with this spec.
template <class Spec>
auto& table_of(auto& tables) {
  if constexpr (std::same_as<Spec, NodeGroupSpec>) return tables.groups;
  if constexpr (std::same_as<Spec, PoolSpec>) return tables.pools;
  if constexpr (std::same_as<Spec, WorkspaceSpec>) return tables.workspaces;
  if constexpr (std::same_as<Spec, UserSpec>) return tables.users;
  if constexpr (std::same_as<Spec, TemplateSpec>) return tables.templates;
  if constexpr (std::same_as<Spec, ServiceSpec>) return tables.services;
  if constexpr (std::same_as<Spec, NodeClassSpec>) return tables.node_classes;
  if constexpr (std::same_as<Spec, WebhookSpec>) return tables.webhooks;
}

/// A node that is not gone. Only `stored` outlives the server; the rest is derived or learnt again.
struct LiveNode {
  Node stored;

  /// The ranks on it that have not ended.
  std::map<AttemptId, JobId> attempts;
  Claim used;

  std::optional<ConnectionId> connection;
  /// The highest that it has had, so that a late Hello from an older connection is known for what it is.
  ConnectionId latest_connection;
  std::string session;
  /// When it connected or, if it is not connected, when it fell silent or the server started.
  Time link_changed_at;
  /// It fell silent with most of its group, so it gets far longer to come back.
  bool silent_with_group = false;
  /// Attempts that it still runs and Weir has given up. Its GPUs are not offered until they are gone.
  std::set<AttemptId> strays;
  Readings readings;

  Calls calls;
  /// There is reason to ask the provider whether the instance still runs.
  bool wants_check = false;
  /// Since when complete listings have lacked the instance of a launch whose outcome is unknown.
  std::optional<Time> unlisted_since;
  /// The time of its dead man's switch, as last confirmed.
  std::optional<Time> releases_at;
  Calls renewal_calls;

  /// Why it takes no new jobs, and goes after its last.
  std::optional<std::string> retiring;
  /// While it is mostly empty: when to consider moving its jobs.
  std::optional<Time> sparse_due;

  /// For a managed group's node that is to go: its engine has been told, and has seen it cordoned and empty.
  bool is_leaving_known = false;
  bool is_cleared = false;

  /// Whether Weir would hear of its jobs' ends.
  bool is_in_touch() const { return connection || stored.is_managed(); }
};

/// What is known of a node group and not stored. `index_node` keeps the sets.
struct LiveGroup {
  std::set<NodeId> nodes;
  /// Those that are to go.
  std::set<NodeId> released;
  /// Those that take no jobs now and soon will.
  std::set<NodeId> coming;
  /// Those that have joined and are neither lost nor released, and which of them are not connected.
  std::set<NodeId> joined;
  std::set<NodeId> silent;
  /// Rented nodes without a job, and which of them have been so for `scaleDownAfter`.
  std::set<NodeId> idle;
  std::set<NodeId> expired;
  /// Those over a `maxNodes` that was lowered. They finish their jobs and go.
  std::set<NodeId> surplus;
  /// Those that are due to be considered for consolidation.
  std::set<NodeId> sparse;

  /// False until the provider has answered for the group as it is now declared.
  bool has_offers = false;
  std::vector<Market> markets;
  Calls offer_calls;
  /// By `Offer::key`: when the provider may be asked for it again, after a refusal.
  ByName<Calls> refusals;
  std::optional<Time> reconciled_at;

  /// For a managed group. The last call asked for a size, instances to terminate, a version, and whether to
  /// keep it.
  Calls resize_calls;
  std::optional<Time> resize_asked_at;
  std::tuple<int, std::vector<std::string>, std::string, bool> last_resize;

  int kept_nodes() const { return static_cast<int>(nodes.size() - released.size()); }
};

/// The jobs of one submission that have not finished.
struct LiveSubmission {
  int unfinished = 0;
  std::shared_ptr<const schedule::Terms> terms;
  /// The same, for a job that may use no rented node.
  std::shared_ptr<const schedule::Terms> owned_terms;
};

/// What is known of a replica and not stored.
struct LiveReplica {
  Time next_probe_at;
  int failed_probes = 0;
  /// The latest, until a probe succeeds.
  std::string failure;
  /// Set once it is to go: it gets no new requests, and is stopped when the old ones are over, or by then.
  std::optional<Time> drained_by;
};

struct LiveService {
  /// Those that have not finished.
  std::map<JobId, LiveReplica> replicas;
  /// Why no replica can be made, if none can.
  std::string obstacle;
};

/// The latest start estimates, and the pacing of the next.
struct Forecasts {
  Estimates estimates;
  Time taken_at;
  /// Something has happened since the last situation was taken.
  bool is_stale = true;
  bool is_under_way = false;
  /// Some of the submissions that are new or changed since then, and those that were when it was taken.
  std::set<SubmissionId> news;
  std::set<SubmissionId> news_under_way;
  /// The newest submission in the situation that `estimates` are from, and in the one under way.
  SubmissionId newest_known;
  SubmissionId newest_under_way;

  void note_news(SubmissionId id) {
    constexpr std::size_t kMostNews = 1000;
    if (news.size() == kMostNews) news.erase(news.begin());
    news.insert(id);
  }
};

/// The regular listing of one site's instances.
struct Sweep {
  Calls calls;
  /// Instances with our tag that belong to no node, and are being terminated.
  std::set<std::string> unwanted;
  /// When a group or node last had the site.
  Time needed_at;
};

/// What a server that is held has seen of the world.
struct Sightings {
  /// Those that belong to no node, for each site that has been listed.
  std::map<Site, std::vector<Instance>> instances;
  /// Those that no job has, for each agent that has dialled, by its node's name.
  ByName<std::vector<AttemptId>> attempts;
  /// Agents whose credentials the store lacks, by the start of their hashes.
  std::set<std::string> strangers;
};

/// Why nothing starts for now.
struct Pause {
  enum class Depth : std::uint8_t {
    WindingDown,  ///< Jobs end, and idle nodes are given back.
    Frozen,       ///< Nothing is done at all.
  };

  Depth depth;
  std::string reason;
};

/// What has happened since the last `Controller::settle`.
struct Journal {
  /// All but nodes and jobs, which change often and are copied once, at the end.
  Changes changes;
  std::set<NodeId> nodes;
  std::set<JobId> jobs;
  Effects effects;
};

struct State {
  std::string installation;
  std::int64_t epoch = 0;
  Counters counters;
  Time started_at;
  Time now;

  Configuration configuration;
  /// By the hash of their secret.
  ByName<Credential> credentials;
  /// By `Secret::key`.
  ByName<Secret> secrets;
  ByName<Receipt> receipts;
  ByName<LiveGroup> groups;
  /// As they last were. A new group of the same name takes the place.
  ByName<NodeGroup> deleted_groups;
  Renting renting;
  std::map<Site, Sweep> sweeps;
  ByName<Spending> spendings;
  ByName<BudgetAlert> budget_alerts;
  Time next_budget_check_at;

  std::optional<Pause> pause;
  std::optional<Restoration> restoration;
  Sightings sightings;
  /// The ranks from before a restore that their agents still have.
  std::set<AttemptId> confirmed;

  std::map<NodeId, LiveNode> nodes;
  ByName<NodeId> nodes_by_name;
  ByName<NodeId> nodes_by_credential;
  ByName<NodeId> nodes_by_launch_token;
  ByName<NodeId> nodes_by_instance;
  std::map<ConnectionId, NodeId> nodes_by_connection;

  std::map<JobId, Job> jobs;
  std::map<SubmissionId, LiveSubmission> submissions;
  /// Jobs that are submitted in a loop differ in little but their commands.
  Interner<schedule::Terms> terms;
  Interner<std::string> sealed_environments;
  /// Pairs of a submission and an unfinished one that is to run after it.
  std::set<std::pair<SubmissionId, SubmissionId>> dependents;
  /// Submissions that are about to be cancelled, each with the job that did not succeed.
  std::map<SubmissionId, JobId> doomed;
  Timers<JobId> backoffs;
  Admission admission;
  /// When each job that runs on slices of a budget needs its next.
  Timers<JobId> renewals;
  /// When each lease that runs is to be warned of its end.
  Timers<JobId> reminders;
  /// By workspace: its unfinished submissions, but for replicas.
  ByName<int> requests;

  /// One that was deleted stays here until its replicas have finished.
  ByName<LiveService> services;
  /// When each must next be reviewed.
  Timers<std::string> service_timers;

  /// By pool.
  ByName<LiveEngine> engines;

  schedule::Scheduler scheduler{now};
  Forecasts forecasts;

  /// Nodes whose facts or time have moved since `review_nodes` last saw them.
  std::set<NodeId> to_review;
  Timers<NodeId> node_timers;
  /// Something has changed that could start a job, rent a node or free one.
  bool wants_pass = true;
  std::optional<Time> next_pass_at;

  Journal journal;

  /// Whether it waits for an admin to accept a restore.
  bool is_held() const { return restoration && !restoration->jobs; }
  bool is_frozen() const { return pause && pause->depth == Pause::Depth::Frozen; }

  /// Notes that something about the node has changed that is not stored.
  void touch(const LiveNode& node) { to_review.insert(node.stored.id); }
  void save(const LiveNode& node) {
    touch(node);
    journal.nodes.insert(node.stored.id);
  }
  void save(const Job& job) { journal.jobs.insert(job.id); }
  void save(const Service& service) { journal.changes.services[service.metadata.name] = service; }
  void save(const NodeGroup& group) { journal.changes.groups[group.metadata.name] = group; }

  /// Stamps the event with the time, and with Weir as its actor if it has none.
  void record(Event event);
  void record(const LiveNode& node, std::string action, std::string message, std::string actor = {});
  void record(const Job& job, std::string action, std::string message, std::string actor = {});

  void tell(effect::ToAgent effect) { journal.effects.agents.push_back(std::move(effect)); }
  /// Also holds back the next of `calls` until this one has been answered or has timed out.
  void ask(const Site& site, decltype(effect::ToProvider::call) call, Calls& calls);

  /// As selectors and reaches see it.
  Shape shape_of(const LiveNode& node) const;
  const NodeGroupSpec& group_spec(const LiveNode& node) const {
    return configuration.groups.at(node.stored.group).spec;
  }
};

/// The node that one of the state's indexes has under `key`, or null.
auto* find_node(auto& state, const auto& index, const auto& key) {
  const auto found = index.find(key);
  return found == index.end() ? nullptr : &state.nodes.at(found->second);
}

}  // namespace weir::control
