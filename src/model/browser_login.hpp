#pragma once

// The bodies with which a browser signs in.

#include "model/people.hpp"

namespace weir {

struct LoginLink {
  std::string url;
  std::string code;
  Time expires_at;

  static void describe(auto& field) {
    field("url", &LoginLink::url, "At the server's advertised URL. Whoever opens it first is signed in.");
    field("code", &LoginLink::code, "The secret in it.");
    field("expiresAt", &LoginLink::expires_at, "When it stops working, if it has not been used.");
  }
};

/// The code comes after the `#`, so that it reaches no proxy's log.
inline std::string login_url(std::string_view server, std::string_view code) {
  return fmt::format("{}/login#{}", server, code);
}

struct LoginRequest {
  std::string code;

  static void describe(auto& field) {
    field("code", &LoginRequest::code, "From a link that has not been used.", Use::Required);
  }
};

struct LoginStatus {
  static constexpr bool kPrintsEmptyFields = true;

  std::string user;
  bool admin = false;
  std::vector<Membership> workspaces;
  bool limited = false;
  Time server_time;
  std::optional<Time> expires_at;
  std::optional<std::string> csrf_token;

  static void describe(auto& field) {
    field("user", &LoginStatus::user, "Who is asking.");
    field("admin", &LoginStatus::admin, "Whether they may do everything.");
    field("workspaces", &LoginStatus::workspaces, "Their roles, within the key's limit.");
    field("limited", &LoginStatus::limited, "Whether that limit keeps the key from running anything.");
    field("serverTime", &LoginStatus::server_time, "For a client whose own clock may be wrong.");
    field("expiresAt", &LoginStatus::expires_at, "When the key or the session stops working, if ever.");
    field("csrfToken", &LoginStatus::csrf_token,
          "To send as Weir-Csrf-Token beside the cookie. Only the reply that signs in has this.");
  }
};

}  // namespace weir
