#include "api/declarations.hpp"

#include "api/account_ids.hpp"
#include "api/uploads.hpp"
#include "gateway/environment.hpp"
#include "model/job_status.hpp"
#include "model/node_status.hpp"
#include "model/offer_status.hpp"
#include "model/text.hpp"

namespace weir::api {
namespace {

using control::Declaration;

constexpr auto kKinds =
    words(NodeGroupSpec::kKind, PoolSpec::kKind, WorkspaceSpec::kKind, UserSpec::kKind, JobSpec::kKind,
          NodeSpec::kKind, TemplateSpec::kKind, ServiceSpec::kKind, NodeClassSpec::kKind, WebhookSpec::kKind,
          "LLMHostCompute", "LLMHost", "GPUNodeClass");
constexpr auto kRecordKinds =
    words(Event::kKind, OfferSpec::kKind, KeySpec::kKind, JoinTokenSpec::kKind, SecretSpec::kKind);

/// Gives the size of its upload.
Result<Bytes> prepare(const Call& call, JobSpec& spec) {
  WEIR_TRY(complete_command(spec));
  if (spec.workspace.empty()) spec.workspace = WEIR_TRY(default_workspace(call.caller));
  WEIR_TRY(authorize(call.caller, Right::edit(spec.workspace)));
  WEIR_TRY(authorize(call.caller, Right::self(call.actor())));
  return size_of_upload(call, spec);
}

Stated stated_in(const manifest::Value& document) {
  Stated stated;
  const auto note = [&](const manifest::Value* record, std::string_view prefix) {
    if (record == nullptr) return;
    for (const manifest::Value& field : record->children) {
      if (field.kind != manifest::Value::Kind::Null) stated.insert(fmt::format("{}{}", prefix, field.key));
    }
  };
  const manifest::Value* spec = document.find("spec");
  note(spec, "");
  note(spec == nullptr ? nullptr : spec->find("gpus"), "gpus.");
  return stated;
}

template <class R>
Result<Declaration> read_declared(const Call& call, std::string_view source,
                                  const manifest::Value& document) {
  R resource = WEIR_TRY(read_resource<R>(source, document));
  // Who may apply a service depends on the one that it replaces: see `claim_service`.
  Result<> sound = std::same_as<R, ServiceResource> ? Result<>() : authorize(call.caller, Right::admin());
  if (sound) sound = complete(resource.spec);
  if constexpr (std::same_as<R, UserResource>) {
    if (sound) sound = fill_account_ids(resource.spec);
  }
  if (!sound) return manifest::locate(source, document, std::move(sound).error());
  return Declared<typename R::Spec>{.metadata = std::move(resource.metadata),
                                    .spec = std::move(resource.spec)};
}

/// Someone who edits a credential's lifetime must not be told that all is well.
template <class R>
Result<> check_unchanged(const Call& call, std::string_view source, const manifest::Value& document) {
  const R given = WEIR_TRY(read_resource<R>(source, document));
  const auto directory = call.services.owner.directory();
  for (const auto& [hash, credential] : directory->credentials) {
    if (credential.id != given.metadata.name) continue;
    if constexpr (std::same_as<R, KeyResource>) {
      if (credential.limit != given.spec.limit || credential.sealed_secret.empty() == given.spec.aws) break;
    }
    if (credential.subject == given.spec.subject &&
        credential.expires_at == given.spec.expires_after.from(credential.created_at) &&
        credential.description == given.metadata.description) {
      return {};
    }
  }
  return manifest::locate(
      source, document,
      fail_at("spec", "apply cannot make or change a {}; see `weir key create` and `weir join-token create`",
              R::Spec::kKind)
          .error());
}

Error unknown_kind(const manifest::Value& document) {
  if (document.kind != manifest::Value::Kind::Map) {
    return fail(ErrorCode::Invalid,
                "expected a resource: a map with apiVersion, kind, metadata and spec; is a colon missing?")
        .error();
  }
  if (const manifest::Value* kind = document.find("kind")) {
    return fail_at("kind", "unknown kind {}; the nearest is {} (valid: {})", in_quotes(kind->text),
                   nearest(kind->text, kKinds).value_or(""), join(kKinds, ", "))
        .error();
  }
  // Any kind will do to tell a misspelt key from a missing one.
  PoolResource any;
  return manifest::read(document, any, manifest::Reading::Strict).error();
}

}  // namespace

Result<control::JobRequest> read_job(const Call& call, std::string_view source,
                                     const manifest::Value& document) {
  JobResource job = WEIR_TRY(read_resource<JobResource>(source, document));
  Result<Bytes> upload_size = prepare(call, job.spec);
  if (!upload_size) return manifest::locate(source, document, std::move(upload_size).error());
  std::string sealed = gateway::seal_environment(call.services.sealer, call.actor(),
                                                 std::exchange(job.spec.inherited_env, {}));
  return control::JobRequest{.metadata = std::move(job.metadata),
                             .spec = std::move(job.spec),
                             .sealed_environment = std::move(sealed),
                             .stated = stated_in(document),
                             .upload_size = *upload_size};
}

Result<std::optional<Declaration>> read_declaration(const Call& call, std::string_view source,
                                                    const manifest::Value& document) {
  const manifest::Value* given = document.find("kind");
  const std::string_view kind = given == nullptr ? std::string_view() : given->text;
  if (kind == JobSpec::kKind) return WEIR_TRY(read_job(call, source, document));
  if (kind == NodeGroupSpec::kKind) return read_declared<NodeGroupResource>(call, source, document);
  if (kind == PoolSpec::kKind) return read_declared<PoolResource>(call, source, document);
  if (kind == WorkspaceSpec::kKind) return read_declared<WorkspaceResource>(call, source, document);
  if (kind == UserSpec::kKind) return read_declared<UserResource>(call, source, document);
  if (kind == NodeSpec::kKind) return read_declared<NodeResource>(call, source, document);
  if (kind == TemplateSpec::kKind) return read_declared<TemplateResource>(call, source, document);
  if (kind == ServiceSpec::kKind) return read_declared<ServiceResource>(call, source, document);
  if (kind == NodeClassSpec::kKind) return read_declared<NodeClassResource>(call, source, document);
  if (kind == WebhookSpec::kKind) return read_declared<WebhookResource>(call, source, document);
  if (std::ranges::count(kRecordKinds, kind) == 0)
    return manifest::locate(source, document, unknown_kind(document));

  if (kind == KeySpec::kKind) WEIR_TRY(check_unchanged<KeyResource>(call, source, document));
  if (kind == JoinTokenSpec::kKind) WEIR_TRY(check_unchanged<JoinTokenResource>(call, source, document));
  // Only an event, offer or secret that came from `weir get` has a uid. Any other was meant to make one.
  const manifest::Value* metadata = document.find("metadata");
  const bool has_uid = metadata != nullptr && metadata->find("uid") != nullptr;
  if (kind == SecretSpec::kKind && (!has_uid || stated_in(document).contains("value"))) {
    return manifest::locate(
        source, document,
        fail_at("kind", "a secret does not belong in a manifest; use `weir secret set NAME`").error());
  }
  if ((kind != Event::kKind && kind != OfferSpec::kKind) || has_uid) return std::nullopt;
  return manifest::locate(source, document, fail_at("kind", "only Weir writes {}s", lower(kind)).error());
}

Result<> claim_service(const Caller& caller, const control::State& state, Declared<ServiceSpec>& service) {
  ServiceSpec& spec = service.spec;
  const auto& services = state.configuration.services;
  if (const auto was = services.find(service.metadata.name); was != services.end()) {
    if (!may(caller, Right::self(was->second.spec.user)))
      return fail(ErrorCode::Forbidden,
                  "another user has a service {}, and only they or an admin may change it", was->first);
    if (spec.workspace.empty()) spec.workspace = was->second.spec.workspace;
    if (spec.user.empty()) spec.user = was->second.spec.user;
  }
  if (spec.workspace.empty()) spec.workspace = WEIR_TRY(default_workspace(caller));
  if (spec.user.empty()) spec.user = caller.name;
  WEIR_TRY(authorize(caller, Right::self(spec.user)));
  return authorize(caller, Right::edit(spec.workspace));
}

Result<> find_earlier(store::Store& store, const Caller& caller, control::JobRequest& request) {
  for (const JobId id : request.spec.after_ok) {
    const auto submission = WEIR_TRY(store.find_submission(id.submission));
    if (!submission) continue;
    WEIR_TRY(authorize(caller, Right::view(submission->spec.workspace)));
    const store::Store::Record record = WEIR_TRY(store.find_record(id));
    if (record.exists) request.stored_dependencies[id] = record.unsuccessful;
  }
  if (!request.metadata.name.empty()) {
    if (const Result<JobId> id = parse<JobId>(request.metadata.name))
      request.earlier = WEIR_TRY(store.find_submission(id->submission));
  } else if (!request.spec.idempotency_key.empty()) {
    request.earlier = WEIR_TRY(store.find_by_idempotency_key(caller.name, request.spec.idempotency_key));
  }
  // Whether the two are the same would confirm a guess at variables that only the job's owner may see.
  if (!request.earlier || request.spec.env.empty()) return {};
  return authorize(caller, Right::self(request.earlier->user));
}

}  // namespace weir::api
