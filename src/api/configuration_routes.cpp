#include "api/declarations.hpp"
#include "api/route.hpp"
#include "control/lookup.hpp"
#include "control/service_views.hpp"
#include "control/views.hpp"
#include "control/workspace_views.hpp"
#include "model/plural.hpp"
#include "model/text.hpp"

namespace weir::api {
namespace {

using control::table_of;

/// Hardware and queues are there for every user to see. People are not, and a webhook's URL may be a secret.
template <class Spec>
Result<> may_see(const Caller& caller, std::string_view name) {
  if (std::same_as<Spec, WorkspaceSpec>) return authorize(caller, Right::view(name));
  if (std::same_as<Spec, UserSpec>) return authorize(caller, Right::self(name));
  if (std::same_as<Spec, WebhookSpec>) return authorize(caller, Right::admin());
  return {};
}

/// The resource as the caller may see it.
template <class Stored>
auto view(const Call& call, const control::State& state, const Stored& stored)
    -> Result<decltype(control::present(state, stored))> {
  WEIR_TRY(may_see<decltype(Stored::spec)>(call.caller, stored.metadata.name));
  return control::present(state, stored);
}

Result<ServiceResource> view(const Call& call, const control::State& state, const Service& stored) {
  WEIR_TRY(authorize(call.caller, Right::view(stored.spec.workspace)));
  ServiceResource service = control::present(state, stored);
  if (!may(call.caller, Right::self(service.spec.user))) service.spec.env.clear();
  service.status.endpoint = endpoint_of(call, stored.metadata.name);
  return service;
}

template <class R>
Result<> list(Call& call) {
  const bool with_deleted = WEIR_TRY(call.parameter<bool>("all")).value_or(false);
  return call.read([with_deleted](Call& call, const control::State& state) {
    ListOf<R> list;
    for (const auto& [name, resource] : table_of<typename R::Spec>(state.configuration)) {
      if (Result<R> seen = view(call, state, resource)) list.items.push_back(*std::move(seen));
    }
    if constexpr (std::same_as<R, NodeGroupResource>) {
      for (const auto& [name, group] : state.deleted_groups) {
        if (with_deleted) list.items.push_back(control::present(state, group));
      }
    }
    return call.reply(list);
  });
}

template <>
Result<> list<WorkspaceResource>(Call& call) {
  return call.read([](Call& call, const control::State& state) {
    std::vector<const Workspace*> seen;
    for (const auto& [name, workspace] : state.configuration.workspaces) {
      if (may_see<WorkspaceSpec>(call.caller, name)) seen.push_back(&workspace);
    }
    return call.reply(ListOf<WorkspaceResource>{.items = control::present_together(state, seen)});
  });
}

template <class R>
Call::Reader show(int status = 200) {
  return [status](Call& call, const control::State& state) -> Result<> {
    const auto* resource =
        WEIR_TRY(control::find_named(table_of<typename R::Spec>(state.configuration), call.name));
    return call.reply(WEIR_TRY(view(call, state, *resource)), status);
  };
}

template <class R>
Result<> get(Call& call) {
  WEIR_TRY(may_see<typename R::Spec>(call.caller, call.name));
  return call.read(show<R>());
}

/// PUT names the resource in its path, and creates or updates it. POST only creates.
template <class R>
Result<> declare(Call& call) {
  using Spec = R::Spec;
  manifest::Value document = WEIR_TRY(call.document());
  R resource = WEIR_TRY(read_resource<R>(Call::kSource, document));
  const bool only_creates = call.name.empty();
  if (only_creates) call.name = resource.metadata.name;
  if (resource.metadata.name.empty()) resource.metadata.name = call.name;

  return call.write([only_creates, resource = std::move(resource), document = std::move(document)](
                        Call& call, control::Controller& controller,
                        store::Store&) mutable -> Result<Call::Reader> {
    const auto refuse = [&](Error error) {
      return manifest::locate(Call::kSource, document, std::move(error));
    };
    if (resource.metadata.name != call.name)
      return refuse(fail_at("metadata.name", "the path has another name").error());
    if (Result<> sound = complete(resource.spec); !sound) return refuse(std::move(sound).error());
    Declared<Spec> declared{.metadata = resource.metadata, .spec = resource.spec};
    if constexpr (std::same_as<Spec, ServiceSpec>)
      WEIR_TRY(claim_service(call.caller, controller.state(), declared));
    if (only_creates && table_of<Spec>(controller.state().configuration).contains(call.name)) {
      return fail(ErrorCode::Conflict, "{} {} exists already; change it with PUT", Spec::kKind, call.name);
    }
    control::Steps steps = controller.apply(call.actor(), {std::move(declared)});
    if (!steps) return refuse(std::move(steps).error().error);
    return show<R>(steps->front().action == ApplyAction::Created ? 201 : 200);
  });
}

template <control::Deletable Kind>
Result<> remove(Call& call) {
  return call.write([](Call& call, control::Controller& controller, store::Store&) -> Result<Call::Reader> {
    if constexpr (Kind == control::Deletable::Service) {
      const Service& service =
          *WEIR_TRY(control::find_named(controller.state().configuration.services, call.name));
      WEIR_TRY(authorize(call.caller, Right::edit(service.spec.workspace)));
    }
    WEIR_TRY(controller.remove(call.actor(), Kind, call.name));
    return [](Call& call, const control::State& state) {
      const bool is_pending = Kind == control::Deletable::NodeGroup && state.groups.contains(call.name);
      return call.reply(Deleted{.kind = to_text(Kind), .name = call.name, .pending = is_pending});
    };
  });
}

template <auto Act>
Result<> act_on_group(Call& call) {
  return call.write([](Call& call, control::Controller& controller, store::Store&) -> Result<Call::Reader> {
    WEIR_TRY((controller.*Act)(call.actor(), call.name));
    return show<NodeGroupResource>();
  });
}

Result<> show_webhook_key(Call& call) {
  const auto directory = call.services.owner.directory();
  const Webhook& webhook = *WEIR_TRY(control::find_named(directory->webhooks, call.name));
  return call.reply(WebhookKey{.key = call.services.sealer.sign(WebhookKey::kPurpose, webhook.metadata.uid)});
}

/// A workspace's editors run its services.
constexpr Gate gate_to_change(control::Deletable kind) {
  return kind == control::Deletable::Service ? Gate::User : Gate::Admin;
}

template <control::Deletable Kind>
void add_deletion(Routes& routes) {
  routes.push_back({.method = "DELETE",
                    .path = native(fmt::format("/{}/{{name}}", plural(lower(to_text(Kind))))),
                    .gate = gate_to_change(Kind),
                    .summary = fmt::format("Deletes a {}, unless something depends on it.", Kind),
                    .response = body_type<Deleted>("Deleted"),
                    .handle = remove<Kind>});
}

template <class R, control::Deletable Kind>
void add_kind(Routes& routes) {
  const std::string kind(R::Spec::kKind);
  const std::string all = native('/' + plural(lower(kind)));
  const BodyType one = body_type<R>(kind);
  routes.push_back({.method = "GET",
                    .path = all,
                    .gate = Gate::User,
                    .summary = fmt::format("Lists each {} that the caller may see.", kind),
                    .response = body_type<ListOf<R>>(kind + "List"),
                    .handle = list<R>});
  if (Kind == control::Deletable::NodeGroup)
    routes.back().parameters = {{"all", "true adds the rented groups that are deleted."}};
  routes.push_back({.method = "POST",
                    .path = all,
                    .gate = gate_to_change(Kind),
                    .summary = fmt::format("Creates a {}.", kind),
                    .request = one,
                    .response = one,
                    .creates = true,
                    .handle = declare<R>});
  routes.push_back({.method = "GET",
                    .path = all + "/{name}",
                    .gate = Gate::User,
                    .summary = fmt::format("Shows a {}.", kind),
                    .response = one,
                    .handle = get<R>});
  routes.push_back({.method = "PUT",
                    .path = all + "/{name}",
                    .gate = gate_to_change(Kind),
                    .summary = fmt::format("Creates or replaces a {}.", kind),
                    .request = one,
                    .response = one,
                    .creates = true,
                    .handle = declare<R>});
  add_deletion<Kind>(routes);
}

}  // namespace

void add_configuration_routes(Routes& routes) {
  using control::Deletable;
  add_kind<NodeGroupResource, Deletable::NodeGroup>(routes);
  add_kind<PoolResource, Deletable::Pool>(routes);
  add_kind<WorkspaceResource, Deletable::Workspace>(routes);
  add_kind<UserResource, Deletable::User>(routes);
  add_kind<TemplateResource, Deletable::Template>(routes);
  add_kind<ServiceResource, Deletable::Service>(routes);
  add_kind<NodeClassResource, Deletable::NodeClass>(routes);
  add_kind<WebhookResource, Deletable::Webhook>(routes);
  add_deletion<Deletable::Node>(routes);
  routes.push_back({.method = "GET",
                    .path = native("/webhooks/{name}/key"),
                    .gate = Gate::Admin,
                    .summary = "Gives the key that a webhook's requests are signed with.",
                    .response = body_type<WebhookKey>("WebhookKey"),
                    .handle = show_webhook_key});
  routes.push_back({.method = "POST",
                    .path = native("/nodegroups/{name}/resume"),
                    .gate = Gate::Admin,
                    .summary = "Lets a suspended or paused group rent again now.",
                    .response = body_type<NodeGroupResource>("NodeGroup"),
                    .handle = act_on_group<&control::Controller::resume_group>});
  routes.push_back(
      {.method = "POST",
       .path = native("/nodegroups/{name}/suspend"),
       .gate = Gate::Admin,
       .summary = "Has a rented group launch nothing, and give its nodes back as their jobs end.",
       .response = body_type<NodeGroupResource>("NodeGroup"),
       .is_relief = true,
       .handle = act_on_group<&control::Controller::suspend_group>});
}

}  // namespace weir::api
