#include "control/deletion.hpp"

#include "control/configuration.hpp"
#include "control/credentials.hpp"
#include "control/engines.hpp"
#include "control/groups.hpp"
#include "control/lookup.hpp"
#include "control/nodes.hpp"
#include "control/policies.hpp"
#include "control/secrets.hpp"
#include "control/services.hpp"
#include "model/text.hpp"

namespace weir::control {
namespace {

using Names = std::vector<std::string>;

Names jobs_where(const State& state, auto depends) {
  Names names;
  std::optional<SubmissionId> last;
  for (const auto& [id, job] : state.jobs) {
    if (id.submission != last && depends(*job.submission))
      names.push_back(fmt::format("Job {}", id.submission));
    last = id.submission;
  }
  return names;
}

void add_services(const State& state, auto field, std::string_view value, Names& names) {
  for (const auto& [name, service] : state.configuration.services) {
    if (service.spec.*field == value) names.push_back("Service " + name);
  }
}

Names dependents_of(const State& state, const Pool& pool) {
  Names names = jobs_where(state, [&](const Submission& job) { return job.spec.pool == pool.metadata.name; });
  for (const auto& [name, workspace] : state.configuration.workspaces) {
    const WorkspaceSpec& spec = workspace.spec;
    if (spec.default_pool == pool.metadata.name || spec.default_auxiliary_pool == pool.metadata.name ||
        std::ranges::count(spec.pools, pool.metadata.name) > 0 ||
        std::ranges::count(spec.quotas, pool.metadata.name, &Quota::pool) > 0)
      names.push_back("Workspace " + name);
  }
  for (const auto& [name, settings] : state.configuration.templates) {
    if (settings.spec.pool == pool.metadata.name) names.push_back("Template " + name);
  }
  add_services(state, &ServiceSpec::pool, pool.metadata.name, names);
  // Only its engine can tell when they are empty.
  for (const std::string& group : pool.spec.engine ? pool.spec.node_groups : Names()) {
    for (const NodeId id : state.groups.at(group).nodes)
      names.push_back("Node " + state.nodes.at(id).stored.name);
  }
  return names;
}

Names dependents_of(const State& state, const User& user) {
  Names names = jobs_where(state, [&](const Submission& job) { return job.user == user.metadata.name; });
  add_services(state, &ServiceSpec::user, user.metadata.name, names);
  return names;
}

/// Jobs do not depend on it, since they took its values when they were submitted.
Names dependents_of(const State& state, const Template& settings) {
  Names names = workspaces_with(state, settings.metadata.name);
  for (std::string& name : names) name.insert(0, "Workspace ");
  return names;
}

Names dependents_of(const State& state, const NodeClass& node_class) {
  Names names = groups_of_class(state.configuration, node_class.metadata.name);
  for (std::string& name : names) name.insert(0, "NodeGroup ");
  return names;
}

Names dependents_of(const State& /*state*/, const Service& /*service*/) {
  return {};
}

template <class T>
Result<> check_unused(const State& state, const ByName<T>& resources, const std::string& name) {
  const Names dependents = dependents_of(state, *WEIR_TRY(find_named(resources, name)));
  if (dependents.empty()) return {};
  return fail(ErrorCode::Conflict, "{} {} cannot be deleted while these depend on it: {}",
              decltype(T::spec)::kKind, name, join_some(dependents));
}

template <class T>
Result<> remove(State& state, std::string_view actor, ByName<T>& resources, Updates<T>& updates,
                const std::string& name) {
  constexpr std::string_view kKind = decltype(T::spec)::kKind;
  WEIR_TRY(check_unused(state, resources, name));
  std::string workspace = workspace_of(resources.extract(name).mapped().spec);
  updates[name] = std::nullopt;
  configure_scheduler(state);
  state.record({.actor = std::string(actor),
                .action = "deleted",
                .kind = std::string(kKind),
                .name = name,
                .workspace = std::move(workspace)});
  return {};
}

Result<> delete_pool(State& state, std::string_view actor, const std::string& name) {
  const Pool& pool = *WEIR_TRY(find_named(state.configuration.pools, name));
  const auto is_job = [](const std::string& dependent) { return dependent.starts_with("Job "); };
  if (std::ranges::all_of(dependents_of(state, pool), is_job)) give_up_on_engine(state, actor, name);
  return remove(state, actor, state.configuration.pools, state.journal.changes.pools, name);
}

}  // namespace

Names dependents_of(const State& state, const NodeGroup& group) {
  Names names;
  add_services(state, &ServiceSpec::node_group, group.metadata.name, names);
  for (const std::string& pool : pools_over(state, group.metadata.name)) names.push_back("Pool " + pool);
  for (const NodeId id : state.groups.at(group.metadata.name).nodes) {
    const LiveNode& node = state.nodes.at(id);
    if (!node.stored.is_rented() || !node.attempts.empty()) names.push_back("Node " + node.stored.name);
  }
  return names;
}

Names dependents_of(const State& state, const Workspace& workspace) {
  Names names =
      jobs_where(state, [&](const Submission& job) { return job.spec.workspace == workspace.metadata.name; });
  for (const auto& [name, user] : state.configuration.users) {
    if (user.spec.role_in(workspace.metadata.name)) names.push_back("User " + name);
  }
  add_services(state, &ServiceSpec::workspace, workspace.metadata.name, names);
  return names;
}

std::vector<std::string> groups_of_class(const Configuration& configuration, std::string_view node_class) {
  Names names;
  for (const auto& [name, group] : configuration.groups) {
    if (group.spec.node_class == node_class) names.push_back(name);
  }
  return names;
}

std::vector<std::string> pools_over(const State& state, std::string_view group) {
  Names names;
  for (const auto& [name, pool] : state.configuration.pools) {
    if (std::ranges::count(pool.spec.node_groups, group) > 0) names.push_back(name);
  }
  return names;
}

std::vector<std::string> workspaces_with(const State& state, std::string_view settings) {
  Names names;
  for (const auto& [name, workspace] : state.configuration.workspaces) {
    if (workspace.spec.default_template == settings ||
        std::ranges::count(workspace.spec.templates, settings) > 0)
      names.push_back(name);
  }
  return names;
}

Result<> delete_resource(State& state, std::string_view actor, Deletable kind, std::string_view name) {
  Configuration& configuration = state.configuration;
  Changes& changes = state.journal.changes;
  const std::string key(name);
  switch (kind) {
    case Deletable::Node: return delete_node(state, actor, name);
    case Deletable::Pool: return delete_pool(state, actor, key);
    case Deletable::Template: return remove(state, actor, configuration.templates, changes.templates, key);
    case Deletable::NodeClass:
      return remove(state, actor, configuration.node_classes, changes.node_classes, key);
    case Deletable::Service:
      WEIR_TRY(remove(state, actor, configuration.services, changes.services, key));
      cancel_replicas(state, actor, key);
      return {};
    case Deletable::Workspace:
      WEIR_TRY(remove(state, actor, configuration.workspaces, changes.workspaces, key));
      revoke_limited_to(state, actor, name);
      delete_secrets_of(state, &Secret::workspace, name);
      return {};
    case Deletable::NodeGroup:
      WEIR_TRY(check_unused(state, configuration.groups, key));
      if (NodeGroup& group = configuration.groups.at(key); group.spec.is_rented()) {
        if (group.phase != Phase::Deleting) set_phase(state, group, Phase::Deleting, std::string(actor));
        return {};
      }
      WEIR_TRY(remove(state, actor, configuration.groups, changes.groups, key));
      state.groups.erase(key);
      revoke_all(state, actor, CredentialKind::JoinToken, name);
      return {};
    case Deletable::User:
      if (name == actor)
        return fail(ErrorCode::Conflict, "you cannot delete yourself; have another admin do it");
      WEIR_TRY(remove(state, actor, configuration.users, changes.users, key));
      revoke_all(state, actor, CredentialKind::Key, name);
      delete_secrets_of(state, &Secret::user, name);
      return {};
  }
  std::unreachable();
}

}  // namespace weir::control
