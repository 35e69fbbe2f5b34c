#pragma once

#include "model/resource.hpp"
#include "model/time.hpp"

namespace weir {

/// A value that reaches jobs as a variable. It belongs to a user or to a workspace, never to both.
struct Secret {
  std::string name;
  std::string user;
  std::string workspace;
  /// Encrypted as it enters the server.
  std::string sealed;
  std::string updated_by;
  Time updated_at;

  std::string key() const { return fmt::format("{}/{}/{}", user, workspace, name); }
  static void describe(auto& field) {
    field("name", &Secret::name);
    field("user", &Secret::user);
    field("workspace", &Secret::workspace);
    field("sealed", &Secret::sealed);
    field("updatedBy", &Secret::updated_by);
    field("updatedAt", &Secret::updated_at);
  }
};

struct SecretSpec {
  static constexpr std::string_view kKind = "Secret";

  std::string workspace;
  std::string value;

  static void describe(auto& field) {
    field("workspace", &SecretSpec::workspace,
          "The workspace whose editors may all use it. Without one it is the caller's alone.");
    field("value", &SecretSpec::value, "It is stored encrypted, and never shown.", Use::WriteOnly);
  }
};

struct SecretStatus {
  static constexpr bool kPrintsEmptyFields = true;

  std::string updated_by;
  Time updated_at;

  static void describe(auto& field) {
    field("updatedBy", &SecretStatus::updated_by, "Who set its value.");
    field("updatedAt", &SecretStatus::updated_at, "When.");
  }
};

using SecretResource = Resource<SecretSpec, SecretStatus>;

}  // namespace weir
