#include "control/dependents.hpp"

#include "model/text.hpp"

namespace weir::control {
namespace {

using Names = std::vector<std::string>;

Dependents of_kind(std::string_view kind, const Names& names) {
  Dependents found;
  for (const std::string& name : names) found.push_back({kind, name});
  return found;
}

Dependents jobs_where(const State& state, auto depends) {
  Dependents found;
  std::optional<SubmissionId> last;
  for (const auto& [id, job] : state.jobs) {
    if (id.submission != last && depends(*job.submission))
      found.push_back({JobSpec::kKind, to_text(id.submission)});
    last = id.submission;
  }
  return found;
}

template <class Resource>
void add_where(const ByName<Resource>& resources, auto depends, Dependents& found) {
  for (const auto& [name, resource] : resources) {
    if (depends(resource)) found.push_back({decltype(Resource::spec)::kKind, name});
  }
}

void add_services(const State& state, auto field, std::string_view value, Dependents& found) {
  add_where(
      state.configuration.services, [&](const Service& each) { return each.spec.*field == value; }, found);
}

}  // namespace

bool is_part_of(const Metadata& metadata, std::string_view workspace) {
  const auto found = metadata.annotations.find(kPartOf);
  return found != metadata.annotations.end() && found->second == workspace;
}

Dependents dependents_of(const State& state, const NodeClass& node_class) {
  return of_kind(NodeGroupSpec::kKind, groups_of_class(state.configuration, node_class.metadata.name));
}

Dependents dependents_of(const State& state, const NodeGroup& group) {
  Dependents found;
  add_services(state, &ServiceSpec::node_group, group.metadata.name, found);
  for (const std::string& pool : pools_over(state, group.metadata.name))
    found.push_back({PoolSpec::kKind, pool});
  for (const NodeId id : state.groups.at(group.metadata.name).nodes) {
    const LiveNode& node = state.nodes.at(id);
    if (!node.stored.is_rented() || !node.attempts.empty())
      found.push_back({NodeSpec::kKind, node.stored.name});
  }
  return found;
}

Dependents dependents_of(const State& state, const Pool& pool) {
  const std::string& name = pool.metadata.name;
  Dependents found = jobs_where(state, [&](const Submission& job) { return job.spec.pool == name; });
  const auto names_it = [&](const Workspace& workspace) {
    const WorkspaceSpec& spec = workspace.spec;
    return spec.default_pool == name || spec.default_auxiliary_pool == name ||
           std::ranges::count(spec.pools, name) > 0 ||
           std::ranges::count(spec.quotas, name, &Quota::pool) > 0;
  };
  add_where(state.configuration.workspaces, names_it, found);
  add_where(
      state.configuration.templates, [&](const Template& each) { return each.spec.pool == name; }, found);
  add_services(state, &ServiceSpec::pool, name, found);
  // Only its engine can tell when they are empty.
  for (const std::string& group : pool.spec.engine ? pool.spec.node_groups : Names()) {
    for (const NodeId id : state.groups.at(group).nodes)
      found.push_back({NodeSpec::kKind, state.nodes.at(id).stored.name});
  }
  return found;
}

Dependents dependents_of(const State& /*state*/, const Service& /*service*/) {
  return {};
}

Dependents dependents_of(const State& state, const Template& settings) {
  return of_kind(WorkspaceSpec::kKind, workspaces_with(state, settings.metadata.name));
}

Dependents dependents_of(const State& state, const User& user) {
  Dependents found = jobs_where(state, [&](const Submission& job) { return job.user == user.metadata.name; });
  add_services(state, &ServiceSpec::user, user.metadata.name, found);
  return found;
}

Dependents dependents_of(const State& /*state*/, const Webhook& /*webhook*/) {
  return {};
}

Dependents dependents_of(const State& state, const Workspace& workspace) {
  const std::string& name = workspace.metadata.name;
  Dependents found = jobs_where(state, [&](const Submission& job) { return job.spec.workspace == name; });
  add_where(
      state.configuration.users, [&](const User& each) { return each.spec.role_in(name).has_value(); },
      found);
  add_services(state, &ServiceSpec::workspace, name, found);
  const auto is_part = [&](const auto& each) { return is_part_of(each.metadata, name); };
  add_where(state.configuration.pools, is_part, found);
  add_where(state.configuration.groups, is_part, found);
  add_where(
      state.configuration.webhooks,
      [&](const Webhook& each) { return std::ranges::count(each.spec.workspaces, name) > 0; }, found);
  return found;
}

bool are_all(const Dependents& dependents, std::string_view kind) {
  return std::ranges::all_of(dependents, [&](const Dependent& each) { return each.kind == kind; });
}

Result<> check_none(const Dependents& dependents, std::string_view kind, std::string_view name) {
  if (dependents.empty()) return {};
  Names names;
  for (const Dependent& each : dependents) names.push_back(fmt::format("{} {}", each.kind, each.name));
  return fail(ErrorCode::Conflict, "{} {} cannot be deleted while these depend on it: {}", kind, name,
              join_some(names));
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

}  // namespace weir::control
