#include "api/browser_session.hpp"
#include "api/route.hpp"
#include "auth/crypto.hpp"
#include "auth/token.hpp"
#include "control/credentials.hpp"
#include "model/browser_login.hpp"
#include "model/text.hpp"
#include "os/clock.hpp"

namespace weir::api {
namespace {

constexpr Duration kLinkLength = 10min;
constexpr Duration kSessionLength = 7 * 24h;
constexpr std::size_t kSecretBytes = 32;

/// It has the rights of `key`, and never outlives it.
Credential child_of(const Credential& key, std::string_view what, Period life) {
  return {.id = auth::Token::mint(auth::TokenKind::Key).id,
          .subject = key.subject,
          .description = fmt::format("{}, with the key {}", what, key.id),
          .created_at = life.from,
          .expires_at = std::min(life.to, key.expires_at.value_or(Time::max())),
          .limit = key.limit,
          .parent = key.id};
}

LoginStatus status_of(const Caller& caller) {
  return {.user = caller.name,
          .admin = caller.rights.admin,
          .workspaces = caller.rights.workspaces,
          .limited = caller.is_limited,
          .server_time = os::now(),
          .expires_at = caller.key.expires_at};
}

Result<> reply_with_cookie(Call& call, const LoginStatus& status, std::string cookie) {
  net::Response response = net::json_response(200, manifest::to_json(status));
  response.headers.add("Set-Cookie", std::move(cookie));
  response.headers.add("Cache-Control", "no-store");
  return call.respond(std::move(response));
}

Result<> make_link(Call& call) {
  if (!call.caller.key.parent.empty())
    return fail(ErrorCode::Forbidden, "a session cannot make a link, or it would never end; use a key");
  return call.write([](Call& call, control::Controller& controller, store::Store&) -> Result<Call::Reader> {
    const Time now = controller.state().now;
    const std::string code = auth::random_hex(kSecretBytes);
    Credential link = child_of(call.caller.key, "a link to the dashboard", {now, now + kLinkLength});
    link.secret_hash = hash_of_link(code);
    WEIR_TRY(controller.add_credential(call.actor(), link));
    return [code, expires_at = link.expires_at.value_or(now)](Call& call, const control::State&) {
      return call.reply(
          LoginLink{
              .url = login_url(call.services.advertised_url, code), .code = code, .expires_at = expires_at},
          201);
    };
  });
}

Result<Caller> holder_of(const Directory& directory, std::string_view code, Time now) {
  const auto link = directory.credentials.find(hash_of_link(code));
  if (link == directory.credentials.end() || link->second.is_expired(now)) {
    return fail(ErrorCode::Unauthenticated,
                "this link has been used or has expired; `weir dashboard` prints a new one");
  }
  return caller_with(directory.users, link->second, now);
}

/// The link is the caller's key, so of two requests that race, `Call::write` refuses the second.
Result<Call::Reader> exchange_link(Call& call, control::Controller& controller, store::Store& /*store*/) {
  const Credential& link = call.caller.key;
  const Time now = controller.state().now;
  const Credential* key =
      WEIR_TRY(control::find_credential(controller.state(), CredentialKind::Key, link.parent));
  Credential session = child_of(*key, "a session of the dashboard", {now, now + kSessionLength});
  const std::string cookie = auth::random_hex(kSecretBytes);
  LoginStatus status = status_of(call.caller);
  status.expires_at = session.expires_at;
  session.secret_hash = hash_of_session(cookie, status.csrf_token.emplace(auth::random_hex(kSecretBytes)));
  WEIR_TRY(controller.revoke(call.actor(), CredentialKind::Key, link.id));
  WEIR_TRY(controller.add_credential(call.actor(), session));
  return [status, header = session_cookie(call.request, cookie, session.expires_at.value_or(now) - now)](
             Call& call, const control::State&) { return reply_with_cookie(call, status, header); };
}

Result<> sign_in(Call& call) {
  const auto request = WEIR_TRY(call.body<LoginRequest>());
  Result<Caller> holder = holder_of(*call.services.owner.directory(), request.code, os::now());
  WEIR_TRY(call.log_in(request.code, std::move(holder)));
  // Another site's form cannot have this type, and so cannot replace a browser's cookie.
  if (!lower(call.request.headers.find("Content-Type").value_or("")).starts_with("application/json"))
    return fail(ErrorCode::Invalid, "send this as Content-Type: application/json");
  return call.write(exchange_link);
}

Result<> sign_out(Call& call) {
  return call.write([](Call& call, control::Controller& controller, store::Store&) -> Result<Call::Reader> {
    if (!call.caller.key.parent.empty())
      WEIR_TRY(controller.revoke(call.actor(), CredentialKind::Key, call.caller.key.id));
    return [](Call& call, const control::State&) {
      return reply_with_cookie(call, status_of(call.caller), session_cookie(call.request, "", 0ms));
    };
  });
}

}  // namespace

void add_browser_login_routes(Routes& routes) {
  const BodyType status = body_type<LoginStatus>("Login");
  routes.push_back({.method = "POST",
                    .path = native("/login/link"),
                    .gate = Gate::User,
                    .summary = "Makes a link that signs one browser in as the caller, within ten minutes.",
                    .response = body_type<LoginLink>("LoginLink"),
                    .creates = true,
                    .is_relief = true,
                    .handle = make_link});
  routes.push_back({.method = "POST",
                    .path = native("/login"),
                    .gate = Gate::Public,
                    .summary = "Spends a link's code on a session. Its cookie and its csrfToken together "
                               "then stand for the key that made the link.",
                    .request = body_type<LoginRequest>("LoginRequest"),
                    .response = status,
                    .is_relief = true,
                    .handle = sign_in});
  routes.push_back({.method = "GET",
                    .path = native("/login"),
                    .gate = Gate::User,
                    .summary = "Says who the caller is, and which roles they have.",
                    .response = status,
                    .handle = [](Call& call) { return call.reply(status_of(call.caller)); }});
  routes.push_back({.method = "DELETE",
                    .path = native("/login"),
                    .gate = Gate::User,
                    .summary = "Ends the caller's session. A key is no session, and stays.",
                    .response = status,
                    .handle = sign_out});
}

}  // namespace weir::api
