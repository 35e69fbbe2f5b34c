#include "api/credentials.hpp"
#include "api/declarations.hpp"
#include "api/route.hpp"
#include "control/credentials.hpp"
#include "model/text.hpp"

namespace weir::api {
namespace {

/// Users look after their own keys. Join tokens are the admins'.
Right right_over(CredentialKind kind, std::string_view subject) {
  return kind == CredentialKind::Key ? Right::self(subject) : Right::admin();
}

template <class R>
R present(const Credential& credential) {
  const Timeout lifetime{credential.expires_at ? std::optional(*credential.expires_at - credential.created_at)
                                               : std::nullopt};
  R shown{.metadata = {.name = credential.id,
                       .description = credential.description,
                       .uid = "credential-" + credential.id,
                       .resource_version = "1"},
          .spec = {.subject = credential.subject, .expires_after = lifetime},
          .status = {.created_at = credential.created_at, .expires_at = credential.expires_at}};
  if constexpr (std::same_as<R, KeyResource>) {
    shown.spec.limit = credential.limit;
    shown.spec.aws = !credential.sealed_secret.empty();
    if (shown.spec.aws) shown.status.access_key_id = access_key_id(credential);
  }
  return shown;
}

template <class R>
Result<> list(Call& call) {
  return call.read([](Call& call, const control::State& state) {
    ListOf<R> list;
    for (const auto& [hash, credential] : state.credentials) {
      if (credential.kind == R::Spec::kCredential &&
          may(call.caller, right_over(credential.kind, credential.subject))) {
        list.items.push_back(present<R>(credential));
      }
    }
    std::ranges::stable_sort(list.items, {}, [](const R& each) { return each.status.created_at; });
    return call.reply(list);
  });
}

template <class R>
Result<const Credential*> find_own(const Call& call, const control::State& state) {
  const Credential* credential = WEIR_TRY(control::find_credential(state, R::Spec::kCredential, call.name));
  WEIR_TRY(authorize(call.caller, right_over(credential->kind, credential->subject)));
  return credential;
}

template <class R>
Result<> get(Call& call) {
  return call.read([](Call& call, const control::State& state) -> Result<> {
    return call.reply(present<R>(*WEIR_TRY(find_own<R>(call, state))));
  });
}

Result<> revoke_others(const Call& call, control::Controller& controller, const Credential& kept) {
  std::vector<std::string> others;
  for (const auto& [hash, each] : controller.state().credentials) {
    if (each.kind == kept.kind && each.subject == kept.subject && each.id != kept.id)
      others.push_back(each.id);
  }
  for (const std::string& id : others) WEIR_TRY(controller.revoke(call.actor(), kept.kind, id));
  return {};
}

template <class R>
Result<> create(Call& call) {
  constexpr CredentialKind kKind = R::Spec::kCredential;
  R wanted = WEIR_TRY(read_resource<R>(Call::kSource, WEIR_TRY(call.document())));
  if (!wanted.metadata.name.empty() || !wanted.metadata.labels.empty() ||
      !wanted.metadata.annotations.empty()) {
    return fail(ErrorCode::Invalid,
                "a {} gets its name from Weir and has no labels or annotations; use metadata.description",
                kKind);
  }
  if (wanted.spec.expires_after.length == 0ms)
    return fail_at("spec.expiresAfter", "it would expire at once; for no limit, write never");
  if (kKind == CredentialKind::Key && wanted.spec.subject.empty()) wanted.spec.subject = call.actor();
  WEIR_TRY(authorize(call.caller, right_over(kKind, wanted.spec.subject)));

  const bool replaces = WEIR_TRY(call.parameter<bool>("replace")).value_or(false);

  return call.write([replaces, wanted = std::move(wanted)](Call& call, control::Controller& controller,
                                                           store::Store&) -> Result<Call::Reader> {
    const Time now = controller.state().now;
    Minted minted = mint({.kind = kKind,
                          .subject = wanted.spec.subject,
                          .description = wanted.metadata.description,
                          .created_at = now,
                          .expires_at = wanted.spec.expires_after.from(now)},
                         call.services.certificates.pin());
    // Otherwise a key that expires could buy itself a successor that does not.
    if (const auto limit = call.caller.key.expires_at; limit && !may(call.caller, Right::admin())) {
      minted.credential.expires_at = std::min(minted.credential.expires_at.value_or(*limit), *limit);
    }
    std::optional<std::string> aws_secret;
    if constexpr (kKind == CredentialKind::Key) {
      // The same goes for its limit.
      minted.credential.limit = call.caller.key.limit ? call.caller.key.limit : wanted.spec.limit;
      if (wanted.spec.limit && wanted.spec.limit != minted.credential.limit)
        return fail_at("spec.limit", "a key that has a limit passes that on, and no other");
      if (wanted.spec.aws) aws_secret = add_aws_secret(minted.credential, call.services.sealer);
    }
    WEIR_TRY(controller.add_credential(call.actor(), minted.credential));
    if (replaces) WEIR_TRY(revoke_others(call, controller, minted.credential));
    R created = present<R>(minted.credential);
    created.status.secret_access_key = std::move(aws_secret);
    created.status.token = std::move(minted.token);
    return [created = std::move(created)](Call& call, const control::State&) {
      return call.reply(created, 201);
    };
  });
}

template <class R>
Result<> revoke(Call& call) {
  return call.write([](Call& call, control::Controller& controller, store::Store&) -> Result<Call::Reader> {
    WEIR_TRY(find_own<R>(call, controller.state()));
    WEIR_TRY(controller.revoke(call.actor(), R::Spec::kCredential, call.name));
    return [](Call& call, const control::State&) {
      return call.reply(Deleted{.kind = std::string(R::Spec::kKind), .name = call.name});
    };
  });
}

template <class R>
void add_kind(Routes& routes, Gate gate) {
  const std::string kind(R::Spec::kKind);
  const std::string all = native(fmt::format("/{}s", lower(kind)));
  const BodyType one = body_type<R>(kind);
  routes.push_back(
      {.method = "GET",
       .path = all,
       .gate = gate,
       .summary = fmt::format("Lists each {} that the caller may see, without its secret.", kind),
       .response = body_type<ListOf<R>>(kind + "List"),
       .handle = list<R>});
  routes.push_back({.method = "POST",
                    .path = all,
                    .gate = gate,
                    .summary = fmt::format("Makes a {}. Only this reply has its secret.", kind),
                    .request = one,
                    .response = one,
                    .creates = true,
                    .handle = create<R>});
  if (R::Spec::kCredential == CredentialKind::JoinToken)
    routes.back().parameters = {{"replace", "true also revokes the group's other join tokens."}};
  routes.push_back({.method = "GET",
                    .path = all + "/{name}",
                    .gate = gate,
                    .summary = fmt::format("Shows a {}, without its secret.", kind),
                    .response = one,
                    .handle = get<R>});
  routes.push_back({.method = "DELETE",
                    .path = all + "/{name}",
                    .gate = gate,
                    .summary = fmt::format("Revokes a {}.", kind),
                    .response = body_type<Deleted>("Deleted"),
                    .handle = revoke<R>});
}

}  // namespace

void add_credential_routes(Routes& routes) {
  add_kind<KeyResource>(routes, Gate::User);
  add_kind<JoinTokenResource>(routes, Gate::Admin);
}

}  // namespace weir::api
