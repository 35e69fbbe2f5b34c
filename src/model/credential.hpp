#pragma once

#include "model/resource.hpp"
#include "model/time.hpp"

namespace weir {

enum class CredentialKind : std::uint8_t { Key, JoinToken };
constexpr auto names(CredentialKind /*tag*/) {
  return words("Key", "JoinToken");
}

/// A user's key or a static group's join token. The secret itself is never kept.
struct Credential {
  CredentialKind kind = CredentialKind::Key;
  std::string id;
  /// The user that a key speaks for, or the group that a join token admits to.
  std::string subject;
  std::string secret_hash;
  std::string description;
  Time created_at;
  std::optional<Time> expires_at;

  bool is_expired(Time now) const { return expires_at && *expires_at <= now; }
  static void describe(auto& field) {
    field("kind", &Credential::kind);
    field("id", &Credential::id);
    field("subject", &Credential::subject);
    field("secretHash", &Credential::secret_hash);
    field("description", &Credential::description);
    field("createdAt", &Credential::created_at);
    field("expiresAt", &Credential::expires_at);
  }
};

struct KeySpec {
  static constexpr std::string_view kKind = "Key";
  static constexpr CredentialKind kCredential = CredentialKind::Key;

  std::string subject;
  Timeout expires_after;

  static void describe(auto& field) {
    field("user", &KeySpec::subject, "Whom the key speaks for. Default: the caller.");
    field("expiresAfter", &KeySpec::expires_after, "From its creation.");
  }
};

struct JoinTokenSpec {
  static constexpr std::string_view kKind = "JoinToken";
  static constexpr CredentialKind kCredential = CredentialKind::JoinToken;

  std::string subject;
  Timeout expires_after;

  static void describe(auto& field) {
    field("nodeGroup", &JoinTokenSpec::subject, "The static group that it lets agents join.", Use::Required);
    field("expiresAfter", &JoinTokenSpec::expires_after, "From its creation. Nodes that have joined stay.");
  }
};

struct CredentialStatus {
  static constexpr bool kPrintsEmptyFields = true;

  Time created_at;
  std::optional<Time> expires_at;
  std::optional<std::string> token;

  static void describe(auto& field) {
    field("createdAt", &CredentialStatus::created_at, "When it was made.");
    field("expiresAt", &CredentialStatus::expires_at, "When it stops working, if ever.");
    field("token", &CredentialStatus::token, "The secret. Only the reply that creates it has this.");
  }
};

using KeyResource = Resource<KeySpec, CredentialStatus>;
using JoinTokenResource = Resource<JoinTokenSpec, CredentialStatus>;

}  // namespace weir
