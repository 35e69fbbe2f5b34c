#pragma once

// How a browser proves who it is.
//
// A link and a session are both stored as keys that go with the key that asked for the link. Each is hashed
// in a form that no bearer token has, so neither works as one, nor as the other.
//
// A session's secret has two halves: an HttpOnly cookie, which no script can read, and a token that the page
// sends in a header. Browsers send cookies to every port of a host, and with requests that other sites cause,
// so the cookie alone is worth nothing, even for a read.

#include "api/access.hpp"

namespace weir::api {

inline constexpr std::string_view kCsrfHeader = "Weir-Csrf-Token";

std::string hash_of_link(std::string_view code);
std::string hash_of_session(std::string_view cookie, std::string_view csrf_token);

/// Whether the request comes as a session's, and not with a key.
bool claims_session(const net::Request& request);
Result<Caller> authenticate_session(const Directory& directory, const net::Request& request, Time now);

/// The Set-Cookie header in a reply to `request`, which must lie directly under the API's prefix: that
/// becomes the cookie's path, behind any proxy.
std::string session_cookie(const net::Request& request, std::string_view value, Duration lifetime);

}  // namespace weir::api
