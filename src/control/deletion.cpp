#include "control/deletion.hpp"

#include "control/configuration.hpp"
#include "control/credentials.hpp"
#include "control/dependents.hpp"
#include "control/engines.hpp"
#include "control/groups.hpp"
#include "control/lookup.hpp"
#include "control/nodes.hpp"
#include "control/policies.hpp"
#include "control/secrets.hpp"
#include "control/services.hpp"

namespace weir::control {
namespace {

template <class T>
Result<> check_unused(const State& state, const ByName<T>& resources, const std::string& name) {
  return check_none(dependents_of(state, *WEIR_TRY(find_named(resources, name))), decltype(T::spec)::kKind,
                    name);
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
  if (are_all(dependents_of(state, pool), JobSpec::kKind)) give_up_on_engine(state, actor, name);
  return remove(state, actor, state.configuration.pools, state.journal.changes.pools, name);
}

}  // namespace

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
    case Deletable::Webhook: return remove(state, actor, configuration.webhooks, changes.webhooks, key);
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
