#pragma once

#include "model/people.hpp"

namespace weir {

enum class CredentialKind : std::uint8_t { Key, JoinToken };
constexpr auto names(CredentialKind /*tag*/) {
  return words("Key", "JoinToken");
}

/// A user's key or a static group's join token. The secret itself is kept only for SigV4, and then sealed.
struct Credential {
  CredentialKind kind = CredentialKind::Key;
  std::string id;
  /// The user that a key speaks for, or the group that a join token admits to.
  std::string subject;
  std::string secret_hash;
  std::string description;
  Time created_at;
  std::optional<Time> expires_at;
  /// Set if the key has at most this one role, whatever its user has.
  std::optional<Membership> limit;
  /// For a session: the id of the key that logged in. It goes with that key.
  std::string parent;
  /// The SHA-256 of what Determined's clients send when this key is the password.
  std::string password_hash;
  std::string sealed_secret;
  /// What EGS's clients call it.
  std::string display_name;

  bool is_expired(Time now) const { return expires_at && *expires_at <= now; }
  static void describe(auto& field) {
    field("kind", &Credential::kind);
    field("id", &Credential::id);
    field("subject", &Credential::subject);
    field("secretHash", &Credential::secret_hash);
    field("description", &Credential::description);
    field("createdAt", &Credential::created_at);
    field("expiresAt", &Credential::expires_at);
    field("limit", &Credential::limit);
    field("parent", &Credential::parent);
    field("passwordHash", &Credential::password_hash);
    field("sealedSecret", &Credential::sealed_secret);
    field("displayName", &Credential::display_name);
  }
};

struct KeySpec {
  static constexpr std::string_view kKind = "Key";
  static constexpr CredentialKind kCredential = CredentialKind::Key;

  std::string subject;
  Timeout expires_after;
  std::optional<Membership> limit;
  bool aws = false;

  static void describe(auto& field) {
    field("user", &KeySpec::subject, "Whom the key speaks for. Default: the caller.");
    field("expiresAfter", &KeySpec::expires_after, "From its creation.");
    field("limit", &KeySpec::limit, "The only workspace that it is good for, and its highest role there.");
    field("aws", &KeySpec::aws, "Whether it also signs requests as AWS's clients do.");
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
  std::optional<std::string> access_key_id;
  std::optional<std::string> secret_access_key;

  static void describe(auto& field) {
    field("createdAt", &CredentialStatus::created_at, "When it was made.");
    field("expiresAt", &CredentialStatus::expires_at, "When it stops working, if ever.");
    field("token", &CredentialStatus::token, "The secret. Only the reply that creates it has this.");
    field("accessKeyId", &CredentialStatus::access_key_id, "For a key that AWS's clients can use.");
    field("secretAccessKey", &CredentialStatus::secret_access_key,
          "Its secret for them, shown like the token.");
  }
};

using KeyResource = Resource<KeySpec, CredentialStatus>;
using JoinTokenResource = Resource<JoinTokenSpec, CredentialStatus>;

}  // namespace weir
