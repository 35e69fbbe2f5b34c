#pragma once

#include "model/resource.hpp"
#include "model/time.hpp"

namespace weir {

struct WorkspaceSpec {
  static constexpr std::string_view kKind = "Workspace";

  std::string default_pool;

  bool operator==(const WorkspaceSpec&) const = default;
  static void describe(auto& field) {
    field("defaultPool", &WorkspaceSpec::default_pool,
          "For jobs that name no pool. Without it they go to the pool called default.");
  }
};

/// A workspace has nothing to check by itself.
inline Result<> complete(WorkspaceSpec& /*spec*/) {
  return {};
}

struct WorkspaceStatus {
  static constexpr bool kPrintsEmptyFields = true;

  std::vector<std::string> members;
  int gpus_in_use = 0;
  int jobs_queued = 0;
  int jobs_running = 0;

  static void describe(auto& field) {
    field("members", &WorkspaceStatus::members, "The users who have a role here.");
    field("gpusInUse", &WorkspaceStatus::gpus_in_use, "Held by its jobs.");
    field("jobsQueued", &WorkspaceStatus::jobs_queued, "Its waiting jobs.");
    field("jobsRunning", &WorkspaceStatus::jobs_running, "Its jobs that are starting, running or stopping.");
  }
};

using Workspace = Declared<WorkspaceSpec>;
using WorkspaceResource = Resource<WorkspaceSpec, WorkspaceStatus>;

/// Each role may do all that the ones before it may.
enum class Role : std::uint8_t { Viewer, Editor };
constexpr auto names(Role /*tag*/) {
  return words("viewer", "editor");
}

struct Membership {
  std::string name;
  Role role = Role::Viewer;

  bool operator==(const Membership&) const = default;
  static void describe(auto& field) {
    field("name", &Membership::name, "The workspace.", Use::Required);
    field("role", &Membership::role,
          "A viewer sees its jobs, logs and cost. An editor also submits and cancels jobs.", Use::Required);
  }
};

struct UserSpec {
  static constexpr std::string_view kKind = "User";

  bool admin = false;
  std::string unix_account;
  std::vector<Membership> workspaces;

  std::optional<Role> role_in(std::string_view workspace) const;
  bool operator==(const UserSpec&) const = default;
  static void describe(auto& field) {
    field("admin", &UserSpec::admin, "An admin may do everything, in every workspace.");
    field("unixAccount", &UserSpec::unix_account,
          "The account that this user's jobs run as. It must exist on the nodes. Without it the user cannot "
          "run jobs.");
    field("workspaces", &UserSpec::workspaces, "The user's roles.");
  }
};

/// Checks `spec` by itself.
Result<> complete(UserSpec& spec);

struct UserStatus {
  static constexpr bool kPrintsEmptyFields = true;

  int keys = 0;

  static void describe(auto& field) {
    field("keys", &UserStatus::keys, "How many keys of this user are valid.");
  }
};

using User = Declared<UserSpec>;
using UserResource = Resource<UserSpec, UserStatus>;

}  // namespace weir
