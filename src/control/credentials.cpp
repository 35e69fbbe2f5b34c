#include "control/credentials.hpp"

#include "control/lookup.hpp"

namespace weir::control {
namespace {

void record(State& state, std::string_view actor, const Credential& credential, std::string action) {
  state.record({.actor = std::string(actor),
                .action = std::move(action),
                .kind = to_text(credential.kind),
                .name = credential.id,
                .message = "for " + credential.subject});
}

/// Journals the removal. The caller takes it out of the state.
void note_revoked(State& state, std::string_view actor, const Credential& credential) {
  state.journal.changes.credentials[credential.id] = std::nullopt;
  record(state, actor, credential, "revoked");
}

}  // namespace

Result<> add_credential(State& state, std::string_view actor, const Credential& credential) {
  if (credential.kind == CredentialKind::Key) {
    WEIR_TRY(find_named(state.configuration.users, credential.subject, "spec.user"));
  } else if (WEIR_TRY(find_named(state.configuration.groups, credential.subject, "spec.nodeGroup"))
                 ->spec.is_rented()) {
    return fail_at("spec.nodeGroup", "{} is rented, so each of its nodes gets a token of its own",
                   credential.subject);
  }
  state.credentials[credential.secret_hash] = credential;
  state.journal.changes.credentials[credential.id] = credential;
  record(state, actor, credential, "created");
  return {};
}

Result<const Credential*> find_credential(const State& state, CredentialKind kind, std::string_view id) {
  for (const auto& [hash, credential] : state.credentials) {
    if (credential.kind == kind && credential.id == id) return &credential;
  }
  // The name is not repeated, in case someone gave the whole secret for it.
  return fail(ErrorCode::NotFound, "there is no {} with this id; `weir get {}` lists them", kind,
              kind == CredentialKind::Key ? "keys" : "jointokens");
}

Result<> revoke(State& state, std::string_view actor, CredentialKind kind, std::string_view id) {
  const Credential credential = *WEIR_TRY(find_credential(state, kind, id));
  note_revoked(state, actor, credential);
  state.credentials.erase(credential.secret_hash);
  return {};
}

void revoke_all(State& state, std::string_view actor, CredentialKind kind, std::string_view subject) {
  std::erase_if(state.credentials, [&](const auto& entry) {
    const bool goes = entry.second.kind == kind && entry.second.subject == subject;
    if (goes) note_revoked(state, actor, entry.second);
    return goes;
  });
}

}  // namespace weir::control
