#include "api/browser_session.hpp"

#include "auth/crypto.hpp"
#include "model/text.hpp"

namespace weir::api {
namespace {

/// Servers on two ports of one host must not replace each other's cookie.
std::string cookie_name(const net::Request& request) {
  return "weir-" + auth::sha256_hex(request.headers.find("Host").value_or("")).substr(0, 8);
}

}  // namespace

std::string hash_of_link(std::string_view code) {
  return auth::sha256_hex(fmt::format("link:{}", code));
}

std::string hash_of_session(std::string_view cookie, std::string_view csrf_token) {
  return auth::sha256_hex(fmt::format("session:{}:{}", cookie, csrf_token));
}

bool claims_session(const net::Request& request) {
  return request.headers.find(kCsrfHeader) && !request.headers.find("Authorization");
}

Result<Caller> authenticate_session(const Directory& directory, const net::Request& request, Time now) {
  const std::string start = cookie_name(request) + '=';
  const std::string_view token = request.headers.find(kCsrfHeader).value_or("");
  for (const std::string_view pair : split(request.headers.find("Cookie").value_or(""), ';')) {
    if (!trim(pair).starts_with(start)) continue;
    const auto found = directory.credentials.find(hash_of_session(trim(pair).substr(start.size()), token));
    if (found != directory.credentials.end() && !found->second.is_expired(now))
      return caller_with(directory.users, found->second, now);
  }
  return fail(ErrorCode::Unauthenticated, "this browser is not signed in; `weir dashboard` prints a link");
}

std::string session_cookie(const net::Request& request, std::string_view value, Duration lifetime) {
  // Only the browser knows whether it speaks TLS, since a proxy may stand between.
  const bool is_plain = request.headers.find("Origin").value_or("").starts_with("http://");
  return fmt::format("{}={}; Max-Age={}; HttpOnly; SameSite=Strict{}", cookie_name(request), value,
                     lifetime / 1s, is_plain ? "" : "; Secure");
}

}  // namespace weir::api
