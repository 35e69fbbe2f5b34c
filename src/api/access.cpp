#include "api/access.hpp"

#include "auth/crypto.hpp"
#include "gateway/proof.hpp"
#include "model/text.hpp"

namespace weir::api {

Result<Caller> authenticate(const Directory& directory, const net::Request& request, Time now) {
  const auth::Token token = WEIR_TRY(gateway::bearer_token(request));
  const auto found = directory.credentials.find(auth::sha256_hex(token.secret));
  if (found == directory.credentials.end() || found->second.id != token.id) {
    return fail(ErrorCode::Unauthenticated,
                "this key is unknown or revoked; an admin makes one with `weir key create --user NAME`");
  }
  const Credential& key = found->second;
  if (key.kind != CredentialKind::Key)
    return fail(ErrorCode::Unauthenticated, "this is a join token, which only agents can use");
  if (key.is_expired(now)) {
    return fail(ErrorCode::Unauthenticated,
                "this key expired at {}; an admin makes a new one with `weir key create --user {}`",
                key.expires_at.value_or(now), key.subject);
  }
  return Caller{.name = key.subject, .rights = directory.users.at(key.subject).spec, .key = key};
}

bool may(const Caller& caller, Right right) {
  if (caller.rights.admin) return true;
  switch (right.kind) {
    case Right::Kind::Admin: return false;
    case Right::Kind::Viewer: return caller.rights.role_in(right.subject) >= Role::Viewer;
    case Right::Kind::Editor: return caller.rights.role_in(right.subject) >= Role::Editor;
    case Right::Kind::Self: return caller.name == right.subject;
  }
  std::unreachable();
}

Result<> authorize(const Caller& caller, Right right) {
  if (may(caller, right)) return {};
  const std::string& name = caller.name;
  switch (right.kind) {
    case Right::Kind::Admin:
      return fail(ErrorCode::Forbidden, "only an admin may do this, and {} is not one", name);
    case Right::Kind::Self:
      return fail(ErrorCode::Forbidden, "only an admin may do this for another user, and {} is not one",
                  name);
    case Right::Kind::Viewer:
    case Right::Kind::Editor:
      return fail(ErrorCode::Forbidden,
                  "{} is not {} of the workspace {}; an admin gives roles in the user's spec.workspaces",
                  name, right.kind == Right::Kind::Editor ? "an editor" : "a member",
                  in_quotes(right.subject));
  }
  std::unreachable();
}

store::Scope scope_of(const Caller& caller) {
  if (may(caller, Right::admin())) return std::nullopt;
  std::vector<std::string> workspaces;
  for (const Membership& membership : caller.rights.workspaces) workspaces.push_back(membership.name);
  return workspaces;
}

Result<std::string> default_workspace(const Caller& caller) {
  std::vector<std::string> editable;
  for (const Membership& membership : caller.rights.workspaces) {
    if (membership.role == Role::Editor) editable.push_back(membership.name);
  }
  if (editable.size() == 1) return editable.front();
  if (may(caller, Right::edit(kDefaultName))) return std::string(kDefaultName);
  if (editable.empty()) {
    return fail(ErrorCode::Forbidden,
                "{} is not an editor of any workspace; an admin gives roles in the user's spec.workspaces",
                caller.name);
  }
  return fail_at("spec.workspace", "name one of your workspaces: {}", join(editable, ", "));
}

}  // namespace weir::api
