#include "replay/cluster.hpp"

#include "manifest/codec.hpp"
#include "manifest/file.hpp"
#include "model/text.hpp"

namespace weir::replay {
namespace {

constexpr auto kKinds = words(NodeGroupSpec::kKind, PoolSpec::kKind, WorkspaceSpec::kKind, UserSpec::kKind);
/// A real cluster's files have these too, and no job of a trace depends on them.
constexpr auto kSkippedKinds =
    words(TemplateSpec::kKind, ServiceSpec::kKind, WebhookSpec::kKind, NodeClassSpec::kKind, NodeSpec::kKind);

template <class Spec>
void add_if_missing(ByName<Declared<Spec>>& table, std::string_view name, const Spec& spec = {}) {
  if (!table.contains(name))
    table.emplace(name, Declared<Spec>{.metadata = {.name = std::string(name)}, .spec = spec});
}

Error unusable_kind(const manifest::Value& document) {
  const manifest::Value* kind = document.find("kind");
  if (kind == nullptr) {
    // Any kind will do to tell a misspelt key from a missing one.
    PoolResource any;
    return manifest::read(document, any, manifest::Reading::Strict).error();
  }
  return fail_at("kind", "a simulated cluster has no {}{}; it is made of {}", in_quotes(kind->text),
                 suggestion(kind->text, kKinds), join(kKinds, ", "))
      .error();
}

/// A simulated group needs no account, and its nodes run no scripts.
void simplify(NodeGroupSpec& spec) {
  const bool had_class = !std::exchange(spec.node_class, {}).empty();
  if (spec.provider == ProviderKind::Aws && (!spec.aws || had_class)) {
    if (!spec.aws) spec.aws = {.region = "us-east-1"};
    spec.aws->image_id = "ami-00000000";
  }
  if (spec.provider == ProviderKind::Gcp && !spec.gcp)
    spec.gcp = {
        .project = "simulated", .zones = {"us-central1-a"}, .image = "projects/simulated/global/images/none"};
  if (spec.provider == ProviderKind::Alibaba && (!spec.alibaba || had_class)) {
    if (!spec.alibaba) spec.alibaba = {.region = "cn-hangzhou"};
    spec.alibaba->image_id = "m-none";
    spec.alibaba->vswitch_ids = {"vsw-none"};
    spec.alibaba->security_group_ids = {"sg-none"};
  }
  if (spec.is_rented()) spec.lifecycle.reset();
}

template <class Spec>
Result<> check(Declared<Spec>& resource) {
  WEIR_TRY(check_name(resource.metadata.name, "metadata.name"));
  WEIR_TRY(check_annotations(resource.metadata));
  if constexpr (std::same_as<Spec, NodeGroupSpec>) simplify(resource.spec);
  if constexpr (std::same_as<Spec, WorkspaceSpec>) {
    resource.spec.templates.clear();
    resource.spec.default_template.clear();
  }
  WEIR_TRY(complete(resource.spec));
  if constexpr (std::same_as<Spec, NodeGroupSpec>) {
    if (resource.spec.min_nodes > 0 && resource.spec.instance_types.empty())
      return fail_at("spec.instanceTypes",
                     "list a type: a simulated static group has minNodes nodes of its first");
  }
  return {};
}

}  // namespace

template <class R>
Result<> Cluster::add(const manifest::Value& document, ByName<Declared<typename R::Spec>>& table) {
  R read;
  WEIR_TRY(manifest::read(document, read, manifest::Reading::Strict));
  if (read.api_version != kApiVersion) return fail_at("apiVersion", "expected {}", kApiVersion);
  Declared<typename R::Spec> resource{.metadata = std::move(read.metadata), .spec = std::move(read.spec)};
  WEIR_TRY(check(resource));
  const std::string name = resource.metadata.name;
  if (!table.emplace(name, std::move(resource)).second)
    return fail_at("metadata.name", "{} {} is declared twice", R::Spec::kKind, in_quotes(name));
  documents_.emplace(std::pair(R::Spec::kKind, name), document);
  return {};
}

Result<> Cluster::add(const manifest::Value& document) {
  const manifest::Value* given = document.find("kind");
  const std::string_view kind = given == nullptr ? std::string_view() : given->text;
  if (kind == NodeGroupSpec::kKind) return add<NodeGroupResource>(document, groups_);
  if (kind == PoolSpec::kKind) return add<PoolResource>(document, pools_);
  if (kind == WorkspaceSpec::kKind) return add<WorkspaceResource>(document, workspaces_);
  if (kind == UserSpec::kKind) return add<UserResource>(document, users_);
  if (std::ranges::count(kSkippedKinds, kind) > 0) return {};
  return Failure(unusable_kind(document));
}

Result<Cluster> Cluster::parse(std::string source, std::string_view bytes) {
  Cluster cluster;
  for (const manifest::Value& document : WEIR_TRY(manifest::read_resources(source, bytes))) {
    if (Result<> added = cluster.add(document); !added)
      return manifest::locate(source, document, std::move(added).error());
  }
  const auto has_engine = [](const auto& pool) { return pool.second.spec.engine.has_value(); };
  if (const auto pool = std::ranges::find_if(cluster.pools_, has_engine); pool != cluster.pools_.end()) {
    return fail(ErrorCode::Invalid,
                "{}: pool {} has an engine, which cannot be simulated; give it a static group instead",
                source, pool->first);
  }
  const auto is_managed = [](const auto& group) { return group.second.spec.is_managed(); };
  if (const auto group = std::ranges::find_if(cluster.groups_, is_managed); group != cluster.groups_.end())
    return fail(ErrorCode::Invalid,
                "{}: the group {} is of the provider eks, which cannot be simulated; write aws", source,
                group->first);
  const auto has_nodes = [](const auto& group) {
    return group.second.spec.is_rented() || group.second.spec.min_nodes > 0;
  };
  if (std::ranges::none_of(cluster.groups_, has_nodes)) {
    return fail(ErrorCode::Invalid,
                "{}: there are no nodes; declare a NodeGroup that is rented, or a static one with minNodes",
                source);
  }
  cluster.source_ = std::move(source);
  add_if_missing(cluster.groups_, kDefaultName);
  add_if_missing(cluster.pools_, kDefaultName, {.node_groups = {std::string(kDefaultName)}});
  add_if_missing(cluster.workspaces_, kDefaultName);
  return cluster;
}

std::string Cluster::workspace_of(const TracedJob& job) const {
  if (!job.workspace.empty()) return job.workspace;
  if (const auto user = users_.find(job.user); user != users_.end()) {
    const auto& roles = user->second.spec.workspaces;
    if (std::ranges::count(roles, Role::Editor, &Membership::role) == 1)
      return std::ranges::find(roles, Role::Editor, &Membership::role)->name;
  }
  return std::string(kDefaultName);
}

std::string Cluster::user_of(const TracedJob& job) {
  return job.user.empty() ? "anonymous" : job.user;
}

Failure Cluster::locate(std::string_view kind, std::string_view name, Error error) const {
  const auto document = documents_.find({kind, std::string(name)});
  if (document == documents_.end()) return within(source_, std::move(error));
  return manifest::locate(source_, document->second, std::move(error));
}

Result<> Cluster::declare(control::Controller& controller, const Trace& trace) const {
  ByName<Workspace> further;
  ByName<User> users = users_;
  const WorkspaceSpec& usual = workspaces_.find(kDefaultName)->second.spec;
  const WorkspaceSpec made_up{.default_pool = usual.default_pool,
                              .default_auxiliary_pool = usual.default_auxiliary_pool};
  for (const TracedJob& job : trace) {
    const std::string workspace = valid_name(workspace_of(job));
    if (!workspaces_.contains(workspace)) add_if_missing(further, workspace, made_up);
    add_if_missing(users, valid_name(user_of(job)));
  }
  for (auto& [name, user] : users) user.spec.unix_account = "nobody";

  std::vector<control::Declaration> declarations;
  std::vector<std::pair<std::string_view, std::string_view>> names;
  const auto include = [&]<class Spec>(const ByName<Declared<Spec>>& table) {
    for (const auto& [name, resource] : table) {
      declarations.emplace_back(resource);
      names.emplace_back(Spec::kKind, name);
    }
  };
  include(groups_);
  include(pools_);
  include(workspaces_);
  include(further);
  include(users);

  control::Steps steps = controller.apply(kSystemActor, std::move(declarations));
  if (steps) return {};
  const auto [kind, name] = names.at(steps.error().index);
  return locate(kind, name, std::move(steps).error().error);
}

std::string valid_name(std::string_view name) {
  if (check_name(name, {})) return std::string(name);
  return fmt::format("unnamed-{:x}", std::hash<std::string_view>()(name));
}

}  // namespace weir::replay
