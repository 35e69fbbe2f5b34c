#include "os/account.hpp"

#include <unistd.h>

#include <algorithm>

#include "model/text.hpp"
#include "os/process.hpp"

namespace weir::os {
namespace {

constexpr Duration kLookupTimeout = 15s;
constexpr int kNoSuchKey = 2;
/// One below the value that system calls read as "leave unchanged".
constexpr std::int64_t kLargestId = 0xFFFF'FFFE;

/// `getent` takes for a uid whatever strtoul can read to its end.
bool is_plain_name(std::string_view name) {
  const auto is_forbidden = [](unsigned char each) { return each < ' ' || each == ':'; };
  return name.find_first_not_of("0123456789") != std::string_view::npos && name.find_first_of(" +-") != 0 &&
         std::ranges::none_of(name, is_forbidden);
}

Result<std::string> getent(const std::string& database, const std::string& key) {
  const Captured answer = WEIR_TRY(run_command({"getent", "--", database, key}, kLookupTimeout));
  if (answer.exit_code == kNoSuchKey) {
    return fail(ErrorCode::NotFound, "`getent {}` does not know {}", database, in_quotes(key));
  }
  if (answer.exit_code != 0) {
    return fail(ErrorCode::Unavailable, "`getent {}` failed for {} with exit code {}: {}", database,
                in_quotes(key), answer.exit_code, in_quotes(trim(answer.errors)));
  }
  return answer.output.substr(0, answer.output.find('\n'));
}

Result<std::int64_t> read_id(std::string_view text) {
  const auto id = parse_integer(text);
  if (id && *id >= 0 && *id <= kLargestId) return *id;
  return fail(ErrorCode::Internal, "`getent` gave {} as a user or group id", in_quotes(text));
}

Result<Account> passwd_entry(const std::string& key) {
  const std::string line = WEIR_TRY(getent("passwd", key));
  const std::vector<std::string_view> fields = split(line, ':');
  if (fields.size() != 7) {
    return fail(ErrorCode::Internal, "`getent passwd` gave a malformed entry for {}", in_quotes(key));
  }
  const std::int64_t uid = WEIR_TRY(read_id(fields[2]));
  const std::int64_t gid = WEIR_TRY(read_id(fields[3]));
  return Account{.name = std::string(fields[0]),
                 .uid = uid,
                 .gid = gid,
                 .groups = {gid},
                 .home = std::string(fields[5]),
                 .shell = fields[6].empty() ? "/bin/sh" : std::string(fields[6]),
                 .comment = std::string(fields[4])};
}

}  // namespace

Result<Account> find_account(const std::string& name) {
  if (!is_plain_name(name)) return fail(ErrorCode::Invalid, "{} is not an account name", in_quotes(name));
  Account account = WEIR_TRY(passwd_entry(name));

  // The answer is the name, which may hold spaces, and then the ids.
  const std::string line = WEIR_TRY(getent("initgroups", account.name));
  const std::string_view ids = std::string_view(line).substr(std::min(account.name.size(), line.size()));
  for (const std::string_view id : split(ids, ' ')) {
    if (id.empty()) continue;
    const std::int64_t group = WEIR_TRY(read_id(id));
    if (group != account.gid) account.groups.push_back(group);
  }
  return account;
}

Result<std::optional<Account>> account_with_uid(std::int64_t uid) {
  Result<Account> account = passwd_entry(std::to_string(uid));
  if (!account && account.error().code == ErrorCode::NotFound) return std::nullopt;
  return WEIR_TRY(std::move(account));
}

Result<std::optional<std::string>> find_group(const std::string& key) {
  const Result<std::string> entry = getent("group", key);
  if (entry) return entry->substr(0, entry->find(':'));
  if (entry.error().code == ErrorCode::NotFound) return std::nullopt;
  return Failure(entry.error());
}

Result<std::string> current_account_name() {
  Result<Account> account = passwd_entry(std::to_string(::geteuid()));
  if (!account) return within("cannot tell which account this is", std::move(account).error());
  return std::move(account->name);
}

}  // namespace weir::os
