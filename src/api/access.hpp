#pragma once

// Who is asking, and what they may do. Every route of every dialect decides that here.

#include <memory>

#include "model/credential.hpp"
#include "model/people.hpp"
#include "model/webhook.hpp"
#include "net/http.hpp"
#include "store/history.hpp"

namespace weir::api {

/// What other threads need of the state, as of one commit. It never changes, so any of them may read it.
struct Directory {
  ByName<User> users;
  /// By the hash of their secret.
  ByName<Credential> credentials;
  ByName<Webhook> webhooks;
  bool is_held = false;
};

struct Caller {
  std::string name;
  /// The user's, within the key's limit.
  UserSpec rights;
  /// The key that came with the request.
  Credential key;
  /// Whether that limit takes anything away. Such a key does not speak for the user's Unix account, keys or
  /// secrets, through which it could get the rest back.
  bool is_limited = false;
};

/// The key with this text, which may have expired.
Result<const Credential*> find_key(const Directory& directory, std::string_view token);

/// For a key whose secret the request has proved to know.
Result<Caller> caller_with(const ByName<User>& users, const Credential& key, Time now);

/// By its bearer token.
Result<Caller> authenticate(const Directory& directory, const net::Request& request, Time now);

/// What a request needs of its caller. An admin has every right.
struct Right {
  enum class Kind : std::uint8_t { Admin, Viewer, Editor, Self };

  Kind kind;
  /// The workspace, or for Self the user.
  std::string_view subject;

  static Right admin() { return {.kind = Kind::Admin}; }
  static Right view(std::string_view workspace) { return {.kind = Kind::Viewer, .subject = workspace}; }
  static Right edit(std::string_view workspace) { return {.kind = Kind::Editor, .subject = workspace}; }
  static Right self(std::string_view user) { return {.kind = Kind::Self, .subject = user}; }
};

bool may(const Caller& caller, Right right);

/// As `may`, with an error that says what is missing.
Result<> authorize(const Caller& caller, Right right);

/// The workspaces that `caller` may view.
store::Scope scope_of(const Caller& caller);

/// For a job that names no workspace.
Result<std::string> default_workspace(const Caller& caller);

}  // namespace weir::api
