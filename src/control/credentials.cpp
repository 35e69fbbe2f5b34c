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

void revoke_if(State& state, std::string_view actor, auto goes) {
  std::erase_if(state.credentials, [&](const auto& entry) {
    const Credential& credential = entry.second;
    if (!goes(credential)) return false;
    state.journal.changes.credentials[credential.id] = std::nullopt;
    record(state, actor, credential, "revoked");
    return true;
  });
}

/// Each login opens a session, so those that have expired go, and a key's oldest once it has many.
void make_room_for_session(State& state, const std::string& parent) {
  constexpr std::size_t kMostSessions = 100;
  std::set<std::pair<Time, std::string>> sessions;
  for (const auto& [hash, each] : state.credentials) {
    if (each.parent == parent) sessions.emplace(each.created_at, each.id);
  }
  const std::string surplus = sessions.size() < kMostSessions ? "" : sessions.begin()->second;
  revoke_if(state, kSystemActor, [&](const Credential& each) {
    return !each.parent.empty() && (each.is_expired(state.now) || each.id == surplus);
  });
}

}  // namespace

Result<> add_credential(State& state, std::string_view actor, const Credential& credential) {
  if (credential.kind == CredentialKind::Key) {
    WEIR_TRY(find_named(state.configuration.users, credential.subject, "spec.user"));
    if (credential.limit)
      WEIR_TRY(find_named(state.configuration.workspaces, credential.limit->name, "spec.limit.name"));
  } else if (WEIR_TRY(find_named(state.configuration.groups, credential.subject, "spec.nodeGroup"))
                 ->spec.is_rented()) {
    return fail_at("spec.nodeGroup", "{} is rented, so each of its nodes gets a token of its own",
                   credential.subject);
  }
  if (!credential.parent.empty()) make_room_for_session(state, credential.parent);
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
  const std::string found = WEIR_TRY(find_credential(state, kind, id))->id;
  revoke_if(state, actor, [&](const Credential& each) { return each.id == found || each.parent == found; });
  return {};
}

void revoke_all(State& state, std::string_view actor, CredentialKind kind, std::string_view subject) {
  revoke_if(state, actor,
            [&](const Credential& each) { return each.kind == kind && each.subject == subject; });
}

void revoke_limited_to(State& state, std::string_view actor, std::string_view workspace) {
  revoke_if(state, actor,
            [&](const Credential& each) { return each.limit && each.limit->name == workspace; });
}

}  // namespace weir::control
