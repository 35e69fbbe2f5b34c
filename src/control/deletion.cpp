#include "control/deletion.hpp"

#include "control/credentials.hpp"
#include "control/groups.hpp"
#include "control/lookup.hpp"
#include "control/nodes.hpp"
#include "control/policies.hpp"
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

Names dependents_of(const State& state, const NodeGroup& group) {
  Names names;
  for (const std::string& pool : pools_over(state, group.metadata.name)) names.push_back("Pool " + pool);
  for (const NodeId id : state.groups.at(group.metadata.name).nodes) {
    const LiveNode& node = state.nodes.at(id);
    if (!node.stored.is_rented() || !node.attempts.empty()) names.push_back("Node " + node.stored.name);
  }
  return names;
}

Names dependents_of(const State& state, const Pool& pool) {
  Names names = jobs_where(state, [&](const Submission& job) { return job.spec.pool == pool.metadata.name; });
  for (const auto& [name, workspace] : state.configuration.workspaces) {
    const WorkspaceSpec& spec = workspace.spec;
    if (spec.default_pool == pool.metadata.name || spec.default_auxiliary_pool == pool.metadata.name ||
        std::ranges::count(spec.quotas, pool.metadata.name, &Quota::pool) > 0)
      names.push_back("Workspace " + name);
  }
  return names;
}

Names dependents_of(const State& state, const Workspace& workspace) {
  Names names =
      jobs_where(state, [&](const Submission& job) { return job.spec.workspace == workspace.metadata.name; });
  for (const auto& [name, user] : state.configuration.users) {
    if (user.spec.role_in(workspace.metadata.name)) names.push_back("User " + name);
  }
  return names;
}

Names dependents_of(const State& state, const User& user) {
  return jobs_where(state, [&](const Submission& job) { return job.user == user.metadata.name; });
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
  resources.erase(name);
  updates[name] = std::nullopt;
  configure_scheduler(state);
  state.record({.actor = std::string(actor), .action = "deleted", .kind = std::string(kKind), .name = name});
  return {};
}

}  // namespace

std::vector<std::string> pools_over(const State& state, std::string_view group) {
  Names names;
  for (const auto& [name, pool] : state.configuration.pools) {
    if (std::ranges::count(pool.spec.node_groups, group) > 0) names.push_back(name);
  }
  return names;
}

Result<> delete_resource(State& state, std::string_view actor, Deletable kind, std::string_view name) {
  Configuration& configuration = state.configuration;
  Changes& changes = state.journal.changes;
  const std::string key(name);
  switch (kind) {
    case Deletable::Node: return delete_node(state, actor, name);
    case Deletable::Pool: return remove(state, actor, configuration.pools, changes.pools, key);
    case Deletable::Workspace: return remove(state, actor, configuration.workspaces, changes.workspaces, key);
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
      return {};
  }
  std::unreachable();
}

}  // namespace weir::control
