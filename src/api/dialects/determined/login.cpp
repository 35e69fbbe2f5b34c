// Weir has no passwords, so a key serves as one. A login opens a session, which is a key of its own.

#include "api/credentials.hpp"
#include "api/dialects/determined/conventions.hpp"
#include "auth/crypto.hpp"
#include "os/clock.hpp"

namespace weir::api::determined {
namespace {

constexpr Duration kSessionLength = 7 * 24h;

struct Login {
  std::string user;
  std::string password;
  bool is_hashed = false;

  static void describe(auto& field) {
    field("username", &Login::user);
    field("password", &Login::password);
    field("isHashed", &Login::is_hashed);
  }
};

Json user_of(const control::State& state, const Caller& caller) {
  const auto user = state.configuration.users.find(caller.name);
  return Json::map({{"id", user == state.configuration.users.end() ? 0 : number_of(user->second.metadata)},
                    {"username", caller.name},
                    {"displayName", ""},
                    {"admin", caller.rights.admin},
                    {"active", true},
                    {"remote", false}});
}

Result<Caller> caller_for(const Directory& directory, const Login& login) {
  if (login.user.empty()) return fail_at("username", "name a user");
  const std::string hash =
      auth::sha256_hex(login.is_hashed ? login.password : hashed_as_password(login.password));
  for (const auto& [secret_hash, key] : directory.credentials) {
    if (key.password_hash == hash && key.subject == login.user)
      return caller_with(directory.users, key, os::now());
  }
  return fail(ErrorCode::Unauthenticated,
              "invalid credentials; the password is a key of that user's, from `weir key create`");
}

Result<> log_in(Call& call) {
  const auto login = WEIR_TRY(read_as<Login>(WEIR_TRY(call.document())));
  WEIR_TRY(call.log_in(login.password, caller_for(*call.services.owner.directory(), login)));
  return call.write([](Call& call, control::Controller& controller, store::Store&) -> Result<Call::Reader> {
    const Credential& key = call.caller.key;
    const Time now = controller.state().now;
    const Minted session =
        mint({.subject = key.subject,
              .description = "a login of Determined's client, with the key " + key.id,
              .created_at = now,
              .expires_at = std::min(now + kSessionLength, key.expires_at.value_or(Time::max())),
              .limit = key.limit,
              .parent = key.id},
             call.services.certificates.pin());
    WEIR_TRY(controller.add_credential(call.actor(), session.credential));
    return then_reply(
        Json::map({{"token", session.token}, {"user", user_of(controller.state(), call.caller)}}));
  });
}

/// A key that was given as the token is no session, and stays.
Result<> log_out(Call& call) {
  if (call.caller.key.parent.empty()) return reply(call);
  return call.write([](Call& call, control::Controller& controller, store::Store&) -> Result<Call::Reader> {
    WEIR_TRY(controller.revoke(call.actor(), CredentialKind::Key, call.caller.key.id));
    return then_reply();
  });
}

Result<> me(Call& call) {
  return call.read([](Call& call, const control::State& state) {
    return reply(call, Json::map({{"user", user_of(state, call.caller)}}));
  });
}

}  // namespace

void add_login_routes(Routes& routes) {
  routes.push_back(route("POST", "/auth/login", Gate::Public, log_in));
  routes.push_back(route("POST", "/auth/logout", Gate::User, log_out));
  routes.push_back(route("GET", "/auth/user", Gate::User, me));
  routes.push_back(route("GET", "/me", Gate::User, me));
}

}  // namespace weir::api::determined
