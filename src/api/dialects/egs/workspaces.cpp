#include "api/dialects/egs/envelope.hpp"
#include "control/dependents.hpp"
#include "control/lookup.hpp"

namespace weir::api::egs {
namespace {

struct SliceRecord {
  static constexpr std::string_view kAnnotation = "weir/egs-workspace";

  std::vector<std::string> namespaces;
  std::string username;
  std::string email;

  static void describe(auto& field) {
    field("namespaces", &SliceRecord::namespaces);
    field("username", &SliceRecord::username);
    field("email", &SliceRecord::email);
  }
};

struct OfSlice {
  std::string name;

  static void describe(auto& field) { field("workspaceName", &OfSlice::name, "", Use::Required); }
};

struct Creation : OfSlice, SliceRecord {
  std::vector<std::string> clusters;

  static void describe(auto& field) {
    OfSlice::describe(field);
    field("clusters", &Creation::clusters);
    SliceRecord::describe(field);
  }
};

std::vector<std::string> not_acted_on(const SliceRecord& record) {
  std::vector<std::string> lines;
  if (!record.namespaces.empty()) lines.emplace_back("namespaces: Weir creates none");
  if (!record.username.empty() || !record.email.empty())
    lines.emplace_back("username, email: a role comes with an API key, or with a User");
  return lines;
}

Result<> create(Call& call) {
  return call.write([request = WEIR_TRY(body_of<Creation>(call))](Call& call, control::Controller& controller,
                                                                  store::Store&) -> Result<Call::Reader> {
    if (controller.state().configuration.workspaces.contains(request.name))
      return fail(ErrorCode::Conflict, "there is a workspace {} already", request.name);
    Workspace workspace{.metadata = {.name = request.name},
                        .spec = {.default_pool = request.clusters.empty() ? "" : request.clusters.front(),
                                 .pools = request.clusters}};
    remember<SliceRecord>(workspace.metadata, request, not_acted_on(request));
    WEIR_TRY(apply(controller, call.caller, std::move(workspace)));
    return then_reply(Json::map({{"workspaceName", request.name}}));
  });
}

/// EGS's clients cannot take roles away, so those go with the workspace if nothing else keeps it.
Result<> dismiss_members(const Call& call, control::Controller& controller, const Workspace& workspace) {
  if (!control::are_all(control::dependents_of(controller.state(), workspace), UserSpec::kKind)) return {};
  const auto is_there = [&](const Membership& each) { return each.name == workspace.metadata.name; };
  std::vector<control::Declaration> users;
  for (auto [name, user] : controller.state().configuration.users) {
    if (std::erase_if(user.spec.workspaces, is_there) > 0) users.emplace_back(std::move(user));
  }
  return apply(controller, call.caller, std::move(users));
}

Result<> remove(Call& call) {
  return call.write([request = WEIR_TRY(body_of<OfSlice>(call))](Call& call, control::Controller& controller,
                                                                 store::Store&) -> Result<Call::Reader> {
    WEIR_TRY(dismiss_members(
        call, controller,
        *WEIR_TRY(control::find_named(controller.state().configuration.workspaces, request.name))));
    WEIR_TRY(controller.remove(call.actor(), control::Deletable::Workspace, request.name));
    return then_reply();
  });
}

Json present(const control::State& state, const Workspace& workspace) {
  constexpr std::size_t kUsualMostClusters = 16;
  std::vector<std::string> clusters = workspace.spec.pools;
  if (clusters.empty()) {
    for (const auto& [name, pool] : state.configuration.pools) clusters.push_back(name);
  }
  const SliceRecord record = recall<SliceRecord>(workspace.metadata.annotations).value_or(SliceRecord{});
  std::vector<Json> namespaces;
  for (const std::string& name : record.namespaces)
    namespaces.push_back(Json::map({{"namespace", name}, {"clusters", clusters}}));
  return Json::map({{"name", workspace.metadata.name},
                    {"overlayNetworkDeploymentMode", "no-network"},
                    {"maxClusters", std::max(kUsualMostClusters, clusters.size())},
                    {"sliceDescription", workspace.metadata.description},
                    {"clusters", clusters},
                    {"namespaces", namespaces},
                    {"username", Json::unless_empty(record.username)},
                    {"email", Json::unless_empty(record.email)}});
}

Result<> list(Call& call) {
  return call.read([](Call& call, const control::State& state) {
    std::vector<Json> workspaces;
    for (const auto& [name, workspace] : state.configuration.workspaces) {
      if (may(call.caller, Right::view(name))) workspaces.push_back(present(state, workspace));
    }
    return reply(call, Json::map({{"workspaces", workspaces}}));
  });
}

}  // namespace

void add_workspace_routes(Routes& routes) {
  routes.push_back(route("POST", "/slice-workspace", Gate::Admin, create));
  routes.push_back(route("DELETE", "/slice-workspace", Gate::Admin, remove));
  routes.push_back(route("GET", "/slice-workspace/list", Gate::User, list));
}

}  // namespace weir::api::egs
