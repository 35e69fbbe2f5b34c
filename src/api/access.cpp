#include "api/access.hpp"

#include "auth/crypto.hpp"
#include "gateway/proof.hpp"
#include "model/text.hpp"

namespace weir::api {

namespace {

Result<const Credential*> find_key(const Directory& directory, const auth::Token& token) {
  const auto found = directory.credentials.find(auth::sha256_hex(token.secret));
  if (found == directory.credentials.end() || found->second.id != token.id) {
    return fail(ErrorCode::Unauthenticated,
                "this key is unknown or revoked; an admin makes one with `weir key create --user NAME`");
  }
  if (found->second.kind != CredentialKind::Key)
    return fail(ErrorCode::Unauthenticated, "this is a join token, which only agents can use");
  return &found->second;
}

UserSpec within_limit(UserSpec rights, const Membership& limit) {
  const std::optional<Role> role = rights.admin ? limit.role : rights.role_in(limit.name);
  rights.admin = false;
  rights.workspaces.clear();
  if (role) rights.workspaces.push_back({.name = limit.name, .role = std::min(*role, limit.role)});
  return rights;
}

}  // namespace

Result<const Credential*> find_key(const Directory& directory, std::string_view token) {
  const Result<auth::Token> parsed = auth::Token::parse(token);
  return parsed ? find_key(directory, *parsed)
                : fail(ErrorCode::Unauthenticated, "{}", parsed.error().message);
}

Result<Caller> caller_with(const ByName<User>& users, const Credential& key, Time now) {
  if (key.is_expired(now)) {
    return fail(ErrorCode::Unauthenticated,
                "this key expired at {}; an admin makes a new one with `weir key create --user {}`",
                key.expires_at.value_or(now), key.subject);
  }
  const UserSpec& user = users.at(key.subject).spec;
  Caller caller{.name = key.subject, .rights = key.limit ? within_limit(user, *key.limit) : user, .key = key};
  caller.is_limited = key.limit && caller.rights != user;
  return caller;
}

Result<Caller> authenticate(const Directory& directory, const net::Request& request, Time now) {
  const auth::Token token = WEIR_TRY(gateway::bearer_token(request));
  return caller_with(directory.users, *WEIR_TRY(find_key(directory, token)), now);
}

bool may(const Caller& caller, Right right) {
  if (caller.rights.admin) return true;
  switch (right.kind) {
    case Right::Kind::Admin: return false;
    case Right::Kind::Viewer: return caller.rights.role_in(right.subject) >= Role::Viewer;
    case Right::Kind::Editor: return caller.rights.role_in(right.subject) >= Role::Editor;
    case Right::Kind::Self: return caller.name == right.subject && !caller.is_limited;
  }
  std::unreachable();
}

Result<> authorize(const Caller& caller, Right right) {
  if (may(caller, right)) return {};
  const std::string& name = caller.name;
  if (caller.is_limited) {
    return fail(ErrorCode::Forbidden,
                "this key is limited to the role {} in the workspace {}, and cannot do this as {}",
                caller.key.limit->role, caller.key.limit->name, name);
  }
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
