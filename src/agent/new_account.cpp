#include "agent/new_account.hpp"

#include <mutex>

#include "model/text.hpp"
#include "os/log.hpp"
#include "os/process.hpp"

namespace weir::agent {
namespace {

constexpr Duration kToolTimeout = 1min;
constexpr std::int64_t kFirstOrdinaryUid = 1000;
/// Accounts whose number does not matter get one from here on, where they are unlikely to be in the way.
constexpr std::int64_t kFirstSpareUid = 59'000;
constexpr std::int64_t kFirstSpareGid = 58'000;
/// The group `users`, which carries no rights.
constexpr std::int64_t kUsersGid = 100;
constexpr std::string_view kOurComment = "Weir user";

Result<> run_tool(const std::vector<std::string>& command) {
  const os::Captured done = WEIR_TRY(os::run_command(command, kToolTimeout));
  if (done.exit_code == 0) return {};
  return fail(ErrorCode::Internal, "`{}` failed: {}", printable(join(command, " ")),
              printable(trim(done.errors)));
}

Result<std::int64_t> spare_uid() {
  std::int64_t uid = kFirstSpareUid;
  while (WEIR_TRY(os::account_with_uid(uid))) ++uid;
  return uid;
}

Result<> vacate(std::int64_t uid) {
  const std::optional<os::Account> holder = WEIR_TRY(os::account_with_uid(uid));
  if (!holder) return {};
  if (uid < kFirstOrdinaryUid || uid >= kFirstSpareUid || holder->comment == kOurComment) {
    return fail(ErrorCode::Conflict,
                "its uid {} belongs to the account {} here; give the user another spec.uid", uid,
                in_quotes(holder->name));
  }
  const std::int64_t spare = WEIR_TRY(spare_uid());
  WEIR_TRY(run_tool({"usermod", "--uid", std::to_string(spare), "--", holder->name}));
  os::log_info("the image's account {} had the uid {}, and now has {}", holder->name, uid, spare);
  return {};
}

/// Whether an earlier account was given the group, which then has that account's name or one like
/// `weir-2000`.
bool is_ours(const std::string& group) {
  const Result<os::Account> namesake = os::find_account(group);
  return group.starts_with("weir-") || (namesake && namesake->comment == kOurComment);
}

/// An image's groups carry rights: on Compute Engine, 1000 or 1001 is that of those who may use sudo.
Result<> vacate_group(std::int64_t gid, const std::string& holder) {
  if (gid < kFirstOrdinaryUid) {
    return fail(ErrorCode::Conflict,
                "its gid {} belongs to the system's group {} here; give the user another spec.gid", gid,
                in_quotes(holder));
  }
  std::int64_t spare = kFirstSpareGid;
  while (WEIR_TRY(os::find_group(std::to_string(spare)))) ++spare;
  WEIR_TRY(run_tool({"groupmod", "--gid", std::to_string(spare), "--", holder}));
  os::log_info("the image's group {} had the gid {}, and now has {}", holder, gid, spare);
  return {};
}

Result<> provide_group(std::int64_t gid, const std::string& name) {
  if (const auto holder = WEIR_TRY(os::find_group(std::to_string(gid)))) {
    if (gid == kUsersGid || is_ours(*holder)) return {};
    WEIR_TRY(vacate_group(gid, *holder));
  }
  const bool is_name_taken = WEIR_TRY(os::find_group(name)).has_value();
  return run_tool(
      {"groupadd", "--gid", std::to_string(gid), "--", is_name_taken ? fmt::format("weir-{}", gid) : name});
}

Result<> create_account(const std::string& name, const AccountIds& ids) {
  const std::int64_t uid = ids.uid ? *ids.uid : WEIR_TRY(spare_uid());
  const std::int64_t gid = ids.gid.value_or(uid);
  WEIR_TRY(vacate(uid));
  WEIR_TRY(provide_group(gid, name));
  // The login log is indexed by uid, so a directory service's large numbers would make it huge.
  WEIR_TRY(
      run_tool({"useradd", "--uid", std::to_string(uid), "--gid", std::to_string(gid), "--create-home",
                "--no-log-init", "--shell", "/bin/bash", "--comment", std::string(kOurComment), "--", name}));
  os::log_info("created the account {}, with uid {} and gid {}", name, uid, gid);
  return {};
}

}  // namespace

Result<os::Account> find_or_create_account(const std::string& name, const AccountIds& ids) {
  static std::mutex mutex;
  const std::scoped_lock guard(mutex);
  Result<os::Account> found = os::find_account(name);
  if (found || found.error().code != ErrorCode::NotFound) return found;
  if (Result<> created = create_account(name, ids); !created)
    return within("it cannot be created", std::move(created).error());
  return os::find_account(name);
}

}  // namespace weir::agent
