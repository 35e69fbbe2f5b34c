// A binding is a workspace's `templates` and `defaultTemplate`, and has the workspace's name.

#include "api/dialects/egs/envelope.hpp"
#include "control/lookup.hpp"

namespace weir::api::egs {
namespace {

struct BoundCluster {
  std::string name;
  std::string default_template;
  std::vector<std::string> templates;

  static void describe(auto& field) {
    field("clusterName", &BoundCluster::name, "", Use::Required);
    field("defaultTemplateName", &BoundCluster::default_template);
    field("templates", &BoundCluster::templates);
  }
};

struct Binding {
  static constexpr std::string_view kAnnotation = "weir/egs-binding";

  std::string workspace;
  std::vector<BoundCluster> clusters;
  bool is_automatic = false;

  static void describe(auto& field) {
    field("workspaceName", &Binding::workspace, "", Use::Required);
    field("clusters", &Binding::clusters);
    field("enableAutoGPR", &Binding::is_automatic);
  }
};

struct Deletion {
  std::string name;

  static void describe(auto& field) { field("gprTemplateBindingName", &Deletion::name, "", Use::Required); }
};

void put_into(WorkspaceSpec& spec, const Binding& binding) {
  spec.templates.clear();
  spec.default_template.clear();
  const auto bind = [&](const std::string& name) {
    if (!name.empty() && std::ranges::count(spec.templates, name) == 0) spec.templates.push_back(name);
  };
  for (const BoundCluster& cluster : binding.clusters) {
    std::ranges::for_each(cluster.templates, bind);
    bind(cluster.default_template);
    if (spec.default_template.empty()) spec.default_template = cluster.default_template;
  }
}

std::vector<std::string> not_acted_on(const Binding& binding, const WorkspaceSpec& spec) {
  std::vector<std::string> lines;
  if (binding.is_automatic) lines.emplace_back("enableAutoGPR: Weir has no pods to request GPUs for");
  for (const BoundCluster& cluster : binding.clusters) {
    if (!cluster.default_template.empty() && cluster.default_template != spec.default_template)
      lines.push_back(fmt::format("defaultTemplateName of {}: a workspace has one default, which is {}",
                                  cluster.name, spec.default_template));
  }
  return lines;
}

/// As it was written while the workspace agrees with that, and otherwise with each template under its own
/// pool.
std::optional<Binding> binding_of(const control::State& state, const Workspace& workspace) {
  std::optional<Binding> written = recall<Binding>(workspace.metadata.annotations);
  WorkspaceSpec implied = workspace.spec;
  put_into(implied, written.value_or(Binding{}));
  if (implied == workspace.spec) return written;

  const WorkspaceSpec& spec = workspace.spec;
  std::vector<std::string> names = spec.templates;
  if (names.empty() && !spec.default_template.empty()) names = {spec.default_template};
  Binding binding{.is_automatic = written && written->is_automatic};
  for (const std::string& name : names) {
    const std::string& pool = state.configuration.templates.at(name).spec.pool;
    auto cluster = std::ranges::find(binding.clusters, pool, &BoundCluster::name);
    if (cluster == binding.clusters.end()) cluster = binding.clusters.insert(cluster, {.name = pool});
    cluster->templates.push_back(name);
    if (name == spec.default_template) cluster->default_template = name;
  }
  return binding;
}

Json present(const std::string& name, const Binding& binding) {
  // A template that is bound cannot be deleted.
  constexpr std::string_view kPresent = "Active";
  std::vector<Json> clusters;
  for (const BoundCluster& cluster : binding.clusters) {
    Labels statuses;
    for (const std::string& each : cluster.templates) statuses[each] = kPresent;
    clusters.push_back(Json::map({{"clusterName", cluster.name},
                                  {"defaultTemplateName", cluster.default_template},
                                  {"templates", cluster.templates},
                                  {"defaultTemplateStatus", cluster.default_template.empty() ? "" : kPresent},
                                  {"templateStatus", statuses}}));
  }
  return Json::map({{"name", name}, {"clusters", clusters}, {"enableAutoGPR", binding.is_automatic}});
}

Result<Workspace> find_bound(const control::State& state, const std::string& name) {
  const Workspace& workspace = *WEIR_TRY(control::find_named(state.configuration.workspaces, name));
  if (!binding_of(state, workspace))
    return fail(ErrorCode::NotFound, "the workspace {} has no binding", name);
  return workspace;
}

template <bool Creates>
Result<> save(Call& call) {
  return call.write([binding = WEIR_TRY(body_of<Binding>(call))](Call& call, control::Controller& controller,
                                                                 store::Store&) -> Result<Call::Reader> {
    const control::State& state = controller.state();
    Workspace workspace = *WEIR_TRY(control::find_named(state.configuration.workspaces, binding.workspace));
    if (!Creates) WEIR_TRY(find_bound(state, binding.workspace));
    if (Creates && binding_of(state, workspace))
      return fail(ErrorCode::Conflict, "the workspace {} has a binding already; update that",
                  binding.workspace);
    for (const BoundCluster& cluster : binding.clusters) {
      if (!cluster.name.empty()) WEIR_TRY(control::find_named(state.configuration.pools, cluster.name));
    }
    put_into(workspace.spec, binding);
    remember(workspace.metadata, binding, not_acted_on(binding, workspace.spec));
    WEIR_TRY(apply(controller, call.caller, std::move(workspace)));
    return then_reply(present(binding.workspace, binding).add("namespace", binding.workspace));
  });
}

Result<> get(Call& call) {
  const std::string name = WEIR_TRY(call.required_parameter("gprTemplateBindingName"));
  WEIR_TRY(authorize(call.caller, Right::view(name)));
  return call.read([name](Call& call, const control::State& state) -> Result<> {
    return reply(call, present(name, binding_of(state, WEIR_TRY(find_bound(state, name))).value()));
  });
}

Result<> list(Call& call) {
  return call.read([](Call& call, const control::State& state) {
    std::vector<Json> bindings;
    for (const auto& [name, workspace] : state.configuration.workspaces) {
      const std::optional<Binding> binding = binding_of(state, workspace);
      if (binding && may(call.caller, Right::view(name))) bindings.push_back(present(name, *binding));
    }
    return reply(call, Json::map({{"templateBindings", bindings}}));
  });
}

Result<> remove(Call& call) {
  return call.write([request = WEIR_TRY(body_of<Deletion>(call))](Call& call, control::Controller& controller,
                                                                  store::Store&) -> Result<Call::Reader> {
    Workspace workspace = WEIR_TRY(find_bound(controller.state(), request.name));
    put_into(workspace.spec, {});
    forget(workspace.metadata, Binding::kAnnotation);
    WEIR_TRY(apply(controller, call.caller, std::move(workspace)));
    return then_reply();
  });
}

}  // namespace

void add_binding_routes(Routes& routes) {
  routes.push_back(route("POST", "/gpr-template-binding", Gate::Admin, save<true>));
  routes.push_back(route("PUT", "/gpr-template-binding", Gate::Admin, save<false>));
  routes.push_back(route("DELETE", "/gpr-template-binding", Gate::Admin, remove));
  routes.push_back(route("GET", "/gpr-template-binding", Gate::User, get, {{"gprTemplateBindingName"}}));
  routes.push_back(route("GET", "/gpr-template-binding/list", Gate::User, list));
}

}  // namespace weir::api::egs
