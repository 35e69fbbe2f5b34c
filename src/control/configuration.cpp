#include "control/configuration.hpp"

#include "control/dependents.hpp"
#include "control/engine_changes.hpp"
#include "control/groups.hpp"
#include "control/lookup.hpp"
#include "control/nodes.hpp"
#include "control/policies.hpp"
#include "control/replica_requests.hpp"
#include "control/services.hpp"
#include "model/text.hpp"

namespace weir::control {
namespace {

template <class Spec>
Result<Step> step_between(Declared<Spec> before, Declared<Spec> after) {
  const Metadata& was = before.metadata;
  const Metadata& wanted = after.metadata;
  if (before.spec == after.spec && was.says_the_same(wanted)) {
    return Step{.action = ApplyAction::Unchanged, .after = std::move(after)};
  }
  if (!wanted.resource_version.empty() && wanted.resource_version != was.resource_version) {
    return Failure(
        Error{.code = ErrorCode::Conflict,
              .message = fmt::format(
                  "{} {} has changed since version {}; get it again, or leave this key out to overwrite it",
                  Spec::kKind, was.name, in_quotes(wanted.resource_version)),
              .field = "metadata.resourceVersion"});
  }
  return Step{.action = ApplyAction::Updated, .before = std::move(before), .after = std::move(after)};
}

/// Works out an apply on a copy of the configuration.
class Planner {
 public:
  Planner(const State& state, std::string_view actor)
      : state_(state), actor_(actor), next_(state.configuration) {}

  template <class Spec>
  Result<Step> declare(Declared<Spec> wanted) {
    WEIR_TRY(check_name(wanted.metadata.name, "metadata.name"));
    WEIR_TRY(check_once(Spec::kKind, wanted.metadata.name));
    const auto [entry, is_new] = table_of<Spec>(next_).try_emplace(wanted.metadata.name);
    Declared<Spec> before{.metadata = std::exchange(entry->second.metadata, wanted.metadata),
                          .spec = std::exchange(entry->second.spec, wanted.spec)};
    if constexpr (std::same_as<Spec, NodeGroupSpec>)
      before.spec = std::exchange(entry->second.declared, std::nullopt).value_or(before.spec);
    if (is_new) return Step{.action = ApplyAction::Created, .after = std::move(wanted)};
    return step_between(std::move(before), std::move(wanted));
  }

  Result<Step> declare(Declared<NodeSpec> wanted) {
    const Metadata& metadata = wanted.metadata;
    if (!metadata.description.empty()) return fail_at("metadata.description", "a node has no description");
    if (!metadata.annotations.empty()) return fail_at("metadata.annotations", "a node has no annotations");
    const Result<NodeId> id = find_node_named(state_, metadata.name);
    if (!id)
      return fail_at("metadata.name", "{}; a node is made by its agent or its provider", id.error().message);
    WEIR_TRY(check_once(NodeSpec::kKind, metadata.name));
    const Node& node = state_.nodes.at(*id).stored;
    return step_between(Declared<NodeSpec>{.metadata = {.name = node.name,
                                                        .labels = node.labels,
                                                        .resource_version = std::to_string(node.version)},
                                           .spec = node.spec},
                        std::move(wanted));
  }

  Result<Step> declare(JobRequest request) {
    if (request.metadata.name.empty()) new_jobs_ += request.spec.job_count();
    if (new_jobs_ > kLargestArray) {
      return fail(ErrorCode::TooLarge,
                  "one apply may submit at most {} jobs, the elements of arrays included", kLargestArray);
    }
    if (request.metadata.name.empty() && !request.spec.idempotency_key.empty()) {
      WEIR_TRY(check_once("the idempotency key", request.spec.idempotency_key));
    }
    return Step{.action = ApplyAction::Created, .after = std::move(request)};
  }

  // Once everything is declared, each declaration is checked against the whole.

  Result<> check(const Declared<NodeGroupSpec>& group) const {
    const auto was = state_.configuration.groups.find(group.metadata.name);
    if (was != state_.configuration.groups.end() && was->second.spec.provider != group.spec.provider) {
      return fail_at("spec.provider", "this cannot be changed from {}; make a new group",
                     was->second.spec.provider);
    }
    if (was != state_.configuration.groups.end())
      WEIR_TRY(check_managed_change(state_, was->second, group.spec));
    WEIR_TRY(check_not_deleting(group.metadata.name, "metadata.name"));
    if (const std::string& name = group.spec.node_class; !name.empty())
      WEIR_TRY(check_with_class(group.spec,
                                WEIR_TRY(find_named(next_.node_classes, name, "spec.nodeClass"))->spec));
    WEIR_TRY(check_currency(std::array{group.metadata.name}, "spec.instanceTypes"));
    for (const auto& [name, pool] : next_.pools) {
      if (std::ranges::count(pool.spec.node_groups, group.metadata.name) > 0)
        WEIR_TRY(check_currency(pool.spec.node_groups, "spec.instanceTypes"));
    }
    return {};
  }

  Result<> check(const NodeClass& node_class) const {
    for (const std::string& name : groups_of_class(next_, node_class.metadata.name)) {
      const Result<> sound = check_with_class(next_.groups.at(name).as_declared(), node_class.spec);
      if (!sound)
        return fail_at("spec", "the group {} names this class, and its {} would be wrong: {}", name,
                       sound.error().field, sound.error().message);
    }
    return {};
  }

  Result<> check(const Declared<WebhookSpec>& webhook) const {
    for (std::size_t index = 0; index < webhook.spec.workspaces.size(); ++index)
      WEIR_TRY(find_named(next_.workspaces, webhook.spec.workspaces[index],
                          fmt::format("spec.workspaces[{}]", index)));
    return {};
  }

  Result<> check(const Pool& pool) const {
    // A cluster that another system's client builds up may get a queue before its groups.
    if (pool.spec.node_groups.empty() && !pool.spec.engine && !pool.metadata.annotations.contains(kPartOf))
      return fail_at("spec.nodeGroups", "list at least one node group, or give an engine");
    for (std::size_t index = 0; index < pool.spec.node_groups.size(); ++index) {
      const std::string field = fmt::format("spec.nodeGroups[{}]", index);
      WEIR_TRY(find_named(next_.groups, pool.spec.node_groups[index], field));
      WEIR_TRY(check_not_deleting(pool.spec.node_groups[index], field));
    }
    for (const auto& [name, other] : next_.pools) {
      const auto shared = std::ranges::find_first_of(pool.spec.default_for, other.spec.default_for);
      if (name != pool.metadata.name && shared != pool.spec.default_for.end())
        return fail_at("spec.defaultFor", "pool {} is the default for {} jobs already", name, *shared);
    }
    WEIR_TRY(check_engine_pool(state_, next_, pool));
    return check_currency(pool.spec.node_groups, "spec.nodeGroups");
  }

  Result<> check(const Workspace& workspace) const {
    for (const std::string& name : workspace.spec.templates)
      WEIR_TRY(find_named(next_.templates, name, "spec.templates"));
    for (const std::string& name : workspace.spec.pools)
      WEIR_TRY(find_named(next_.pools, name, "spec.pools"));
    if (!workspace.spec.default_template.empty())
      WEIR_TRY(find_named(next_.templates, workspace.spec.default_template, "spec.defaultTemplate"));
    if (!workspace.spec.default_pool.empty())
      WEIR_TRY(find_named(next_.pools, workspace.spec.default_pool, "spec.defaultPool"));
    if (!workspace.spec.default_auxiliary_pool.empty())
      WEIR_TRY(find_named(next_.pools, workspace.spec.default_auxiliary_pool, "spec.defaultAuxiliaryPool"));
    for (std::size_t index = 0; index < workspace.spec.quotas.size(); ++index)
      WEIR_TRY(find_named(next_.pools, workspace.spec.quotas[index].pool,
                          fmt::format("spec.quotas[{}].pool", index)));
    return {};
  }

  Result<> check(const User& user) const {
    for (std::size_t index = 0; index < user.spec.workspaces.size(); ++index) {
      WEIR_TRY(find_named(next_.workspaces, user.spec.workspaces[index].name,
                          fmt::format("spec.workspaces[{}].name", index)));
    }
    if (user.metadata.name == actor_ && !user.spec.admin) {
      return fail_at("spec.admin",
                     "you would no longer be an admin; write admin: true, or have another admin apply this");
    }
    return {};
  }

  Result<> check(const Template& settings) const {
    if (!settings.spec.pool.empty()) WEIR_TRY(find_named(next_.pools, settings.spec.pool, "spec.pool"));
    return {};
  }

  Result<> check(const Declared<ServiceSpec>& service) const {
    const std::string& name = service.metadata.name;
    const auto was = state_.configuration.services.find(name);
    if (was == state_.configuration.services.end() && state_.services.contains(name))
      return fail_at("metadata.name",
                     "the replicas of an earlier service {} are still stopping; wait for them", name);
    if (was != state_.configuration.services.end() && was->second.spec.workspace != service.spec.workspace)
      return fail_at("spec.workspace", "this cannot be changed from {}; make a new service",
                     was->second.spec.workspace);
    WEIR_TRY(find_named(next_.workspaces, service.spec.workspace, "spec.workspace"));
    if (!service.spec.pool.empty()) WEIR_TRY(find_named(next_.pools, service.spec.pool, "spec.pool"));
    const User& owner = *WEIR_TRY(find_named(next_.users, service.spec.user, "spec.user"));
    if (!owner.spec.admin && owner.spec.role_in(service.spec.workspace) != Role::Editor)
      return fail_at("spec.user", "{} is not an editor of the workspace {}", service.spec.user,
                     service.spec.workspace);
    if (!service.spec.node_group.empty())
      WEIR_TRY(find_named(next_.groups, service.spec.node_group, "spec.nodeGroup"));
    return {};
  }

  static Result<> check(const Declared<NodeSpec>& /*node*/) { return {}; }

  /// Jobs and replicas come last, when the rest is known to be sound.
  Result<> resolve_job(Step& step) {
    if (const auto* service = std::get_if<Declared<ServiceSpec>>(&step.after);
        service != nullptr && step.action != ApplyAction::Unchanged && service->spec.replicas > 0)
      WEIR_TRY(replica_request(state_, next_, next_.services.at(service->metadata.name)));
    auto* request = std::get_if<JobRequest>(&step.after);
    if (request == nullptr) return {};
    WEIR_TRY(resolve(state_, next_, actor_, *request));
    if (request->earlier) step.action = ApplyAction::Unchanged;
    const std::string& workspace = request->spec.workspace;
    return request->earlier ? Result<>() : check_room(state_, next_, workspace, ++new_requests_[workspace]);
  }

 private:
  Result<> check_once(std::string_view kind, const std::string& name) {
    if (seen_.emplace(kind, name).second) return {};
    return fail_at("metadata.name", "{} {} is declared twice", kind, in_quotes(name));
  }

  Result<> check_not_deleting(const std::string& group, std::string field) const {
    if (next_.groups.at(group).phase != Phase::Deleting) return {};
    return fail_at(std::move(field), "the group {} is being deleted; wait until its nodes are gone", group);
  }

  /// Prices in different currencies can be neither compared nor added up.
  Result<> check_currency(std::span<const std::string> groups, std::string field) const {
    std::set<std::string> currencies;
    for (const std::string& name : groups) {
      const auto group = next_.groups.find(name);
      if (group == next_.groups.end()) continue;
      for (const InstanceType& type : group->second.spec.instance_types) {
        if (type.price_per_hour || group->second.spec.is_rented()) currencies.insert(type.currency);
      }
    }
    if (currencies.size() <= 1) return {};
    return fail_at(std::move(field), "the prices of {} are in {}; a group or pool must keep to one currency",
                   join(groups, " and "), join(currencies, " and "));
  }

  const State& state_;
  std::string_view actor_;
  Configuration next_;
  std::size_t new_jobs_ = 0;
  ByName<int> new_requests_;
  std::set<std::pair<std::string_view, std::string>> seen_;
};

template <class Spec>
void set_spec(State& /*state*/, Declared<Spec>& resource, const Spec& wanted) {
  resource.spec = wanted;
}

void set_spec(State& /*state*/, Webhook& webhook, const WebhookSpec& wanted) {
  webhook.spec = wanted;
}

void set_spec(State& state, Service& service, const ServiceSpec& wanted) {
  const ServiceSpec& was = service.spec;
  if (was.each() != wanted.each() || was.user != wanted.user || health_path(was) != health_path(wanted))
    service = {.metadata = service.metadata, .revision = service.revision + 1, .cost = service.cost};
  service.spec = wanted;
  review_soon(state, service.metadata.name);
}

void set_spec(State& state, NodeGroup& group, const NodeGroupSpec& wanted) {
  const bool is_new = !state.groups.contains(group.metadata.name);
  const bool has_class = !wanted.node_class.empty();
  NodeGroupSpec whole =
      has_class ? with_class(wanted, state.configuration.node_classes.at(wanted.node_class).spec) : wanted;
  group.declared = has_class ? std::optional(wanted) : std::nullopt;
  if (!is_new && whole == group.spec) return;
  group.spec = std::move(whole);
  // This also ends a pause: the change may well be the fix.
  group.boot_failures = {};
  group.phase = phase_after_apply(group, is_new);
  state.deleted_groups.erase(group.metadata.name);
  take_up(state, group);
}

void set_spec(State& state, NodeClass& node_class, const NodeClassSpec& wanted) {
  node_class.spec = wanted;
  for (const std::string& name : groups_of_class(state.configuration, node_class.metadata.name)) {
    NodeGroup& group = state.configuration.groups.at(name);
    if (group.phase == Phase::Deleting) continue;
    set_spec(state, group, NodeGroupSpec(group.as_declared()));
    state.save(group);
  }
}

template <class Spec>
void put(State& state, std::string_view actor, const Declared<Spec>& wanted) {
  const std::string& name = wanted.metadata.name;
  const auto [entry, is_new] = table_of<Spec>(state.configuration).try_emplace(name);
  auto& resource = entry->second;
  const std::string revision = std::to_string(++state.counters.revision);
  const Metadata was = std::exchange(resource.metadata, wanted.metadata);
  resource.metadata.uid = is_new ? fmt::format("{}-{}", lower(Spec::kKind), revision) : was.uid;
  resource.metadata.resource_version = revision;
  resource.metadata.created_at = is_new ? state.now : was.created_at;
  resource.metadata.created_by = is_new ? actor : was.created_by;
  resource.metadata.modified_at = state.now;
  state.record({.actor = std::string(actor),
                .action = is_new ? "created" : "updated",
                .kind = std::string(Spec::kKind),
                .name = name,
                .workspace = workspace_of(wanted.spec),
                .message = "version " + revision});
  set_spec(state, resource, wanted.spec);
  table_of<Spec>(state.journal.changes)[name] = resource;
  if constexpr (std::same_as<Spec, UserSpec>) fail_jobs_without_account(state, name);
}

void put(State& state, std::string_view actor, const Declared<NodeSpec>& wanted) {
  LiveNode& node = state.nodes.at(state.nodes_by_name.at(wanted.metadata.name));
  control::set_spec(state, actor, node, wanted.spec);
  set_labels(state, actor, node, wanted.metadata.labels);
}

}  // namespace

Steps plan_apply(const State& state, std::string_view actor, std::vector<Declaration> declarations) {
  Planner planner(state, actor);
  std::vector<Step> steps;
  const auto reject = [](std::size_t index, Error error) {
    return std::unexpected(Rejection{.index = index, .error = std::move(error)});
  };
  for (Declaration& declaration : declarations) {
    Result<Step> step = std::visit([&](auto& each) { return planner.declare(std::move(each)); }, declaration);
    if (!step) return reject(steps.size(), std::move(step).error());
    steps.push_back(*std::move(step));
  }
  const Overloaded check{[&](const auto& declared) { return planner.check(declared); },
                         [](const JobRequest&) { return Result<>(); }};
  for (std::size_t index = 0; index < steps.size(); ++index) {
    if (Result<> sound = std::visit(check, steps[index].after); !sound)
      return reject(index, std::move(sound).error());
  }
  for (std::size_t index = 0; index < steps.size(); ++index) {
    if (Result<> sound = planner.resolve_job(steps[index]); !sound)
      return reject(index, std::move(sound).error());
  }
  return steps;
}

void enact(State& state, std::string_view actor, std::vector<Step>& steps) {
  std::vector<const Declaration*> changes;
  for (const Step& step : steps) {
    if (step.action != ApplyAction::Unchanged) changes.push_back(&step.after);
  }
  // A group needs its class.
  std::ranges::stable_partition(
      changes, [](const Declaration* each) { return std::holds_alternative<NodeClass>(*each); });
  bool has_changed = false;
  for (const Declaration* change : changes) {
    std::visit(Overloaded{[&](const auto& declared) {
                            put(state, actor, declared);
                            has_changed = true;
                          },
                          [](const JobRequest&) {}},
               *change);
  }
  if (has_changed) configure_scheduler(state);
  for (Step& step : steps) {
    auto* request = std::get_if<JobRequest>(&step.after);
    if (request != nullptr && request->metadata.name.empty())
      request->metadata.name = to_text(accept(state, actor, *request));
  }
}

}  // namespace weir::control
