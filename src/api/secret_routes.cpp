#include "api/declarations.hpp"
#include "api/route.hpp"
#include "model/text.hpp"

namespace weir::api {
namespace {

constexpr std::size_t kLongestValue = 64 << 10;

SecretResource present(const Secret& secret) {
  return {.metadata = {.name = secret.name, .uid = "secret-" + secret.key()},
          .spec = {.workspace = secret.workspace},
          .status = {.updated_by = secret.updated_by, .updated_at = secret.updated_at}};
}

/// The one that the path names: the workspace's, or else the caller's own.
Secret named(const Call& call, std::string_view workspace) {
  return {
      .name = call.name, .user = workspace.empty() ? call.actor() : "", .workspace = std::string(workspace)};
}

Result<> may_change(const Call& call, const Secret& secret) {
  return authorize(call.caller,
                   secret.workspace.empty() ? Right::self(secret.user) : Right::edit(secret.workspace));
}

bool may_see(const Call& call, const Secret& secret) {
  return secret.workspace.empty() ? secret.user == call.actor() && !call.caller.is_limited
                                  : may(call.caller, Right::view(secret.workspace));
}

Result<> list(Call& call) {
  return call.read([](Call& call, const control::State& state) {
    ListOf<SecretResource> list;
    for (const auto& [key, secret] : state.secrets) {
      if (may_see(call, secret)) list.items.push_back(present(secret));
    }
    return call.reply(list);
  });
}

Result<> get(Call& call) {
  return call.read([](Call& call, const control::State& state) -> Result<> {
    const std::optional<std::string_view> workspace = call.request.query.find("workspace");
    if (workspace) WEIR_TRY(authorize(call.caller, Right::view(*workspace)));
    const Secret* found = nullptr;
    for (const auto& [key, secret] : state.secrets) {
      const bool is_meant =
          secret.name == call.name && workspace.value_or(secret.workspace) == secret.workspace;
      if (is_meant && may_see(call, secret) && (found == nullptr || secret.workspace.empty()))
        found = &secret;
    }
    if (found != nullptr) return call.reply(present(*found));
    return fail(ErrorCode::NotFound, "you have no secret {}; `weir get secrets` lists them",
                in_quotes(call.name));
  });
}

Result<> put(Call& call) {
  const auto given = WEIR_TRY(read_resource<SecretResource>(Call::kSource, WEIR_TRY(call.document())));
  Secret secret = named(call, given.spec.workspace);
  WEIR_TRY(may_change(call, secret));
  if (!given.metadata.name.empty() && given.metadata.name != call.name)
    return fail_at("metadata.name", "the path has another name");
  if (!given.metadata.says_the_same({}))
    return fail_at("metadata", "a secret has no description, labels or annotations");
  if (given.spec.value.empty()) return fail_at("spec.value", "the value is empty");
  WEIR_TRY(check_text(given.spec.value, kLongestValue, "spec.value"));
  secret.sealed = call.services.sealer.seal(given.spec.value);
  return call.write(
      [secret](Call& call, control::Controller& controller, store::Store&) -> Result<Call::Reader> {
        const bool is_new = WEIR_TRY(controller.put_secret(call.actor(), secret));
        return [is_new, stored = present(controller.state().secrets.at(secret.key()))](
                   Call& call, const control::State&) { return call.reply(stored, is_new ? 201 : 200); };
      });
}

Result<> remove(Call& call) {
  const Secret secret = named(call, call.request.query.find("workspace").value_or(""));
  WEIR_TRY(may_change(call, secret));
  return call.write(
      [secret](Call& call, control::Controller& controller, store::Store&) -> Result<Call::Reader> {
        WEIR_TRY(controller.delete_secret(call.actor(), secret));
        return [](Call& call, const control::State&) {
          return call.reply(Deleted{.kind = std::string(SecretSpec::kKind), .name = call.name});
        };
      });
}

}  // namespace

void add_secret_routes(Routes& routes) {
  const BodyType secret = body_type<SecretResource>("Secret");
  const QueryParameter workspace{"workspace", "This workspace's, and not the caller's own."};
  routes.push_back(
      {.method = "GET",
       .path = native("/secrets"),
       .gate = Gate::User,
       .summary = "Lists the secrets of the caller and of the caller's workspaces, without their values.",
       .response = body_type<ListOf<SecretResource>>("SecretList"),
       .handle = list});
  routes.push_back({.method = "GET",
                    .path = native("/secrets/{name}"),
                    .gate = Gate::User,
                    .summary = "Shows a secret, without its value.",
                    .parameters = {workspace},
                    .response = secret,
                    .handle = get});
  routes.push_back({.method = "PUT",
                    .path = native("/secrets/{name}"),
                    .gate = Gate::User,
                    .summary = "Sets a secret of the caller's own or, for an editor, of a workspace.",
                    .request = secret,
                    .response = secret,
                    .creates = true,
                    .handle = put});
  routes.push_back({.method = "DELETE",
                    .path = native("/secrets/{name}"),
                    .gate = Gate::User,
                    .summary = "Deletes a secret, unless an unfinished job or a service names it.",
                    .parameters = {workspace},
                    .response = body_type<Deleted>("Deleted"),
                    .handle = remove});
}

}  // namespace weir::api
