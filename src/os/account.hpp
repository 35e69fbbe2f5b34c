#pragma once

// Unix accounts, as the host's own name service knows them. A static program cannot load the modules for LDAP
// and its kin, so these functions run `getent`. They can block for seconds.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/describe.hpp"

namespace weir::os {

struct Account {
  std::string name;
  std::int64_t uid = 0;
  std::int64_t gid = 0;
  /// Every group of the account, `gid` too.
  std::vector<std::int64_t> groups;
  std::string home;
  std::string shell;
  std::string comment;

  static void describe(auto& field) {
    field("name", &Account::name, "", Use::Required);
    field("uid", &Account::uid, "", Use::Required);
    field("gid", &Account::gid, "", Use::Required);
    field("groups", &Account::groups);
    field("home", &Account::home);
    field("shell", &Account::shell);
    field("comment", &Account::comment);
  }
};

/// NotFound if there is no such account. Invalid for a name that could be taken for a uid or an option.
Result<Account> find_account(const std::string& name);

/// Without its supplementary groups.
Result<std::optional<Account>> account_with_uid(std::int64_t uid);

/// The name of the group with this name or number, if there is one.
Result<std::optional<std::string>> find_group(const std::string& key);

/// The account that this process runs as.
Result<std::string> current_account_name();

}  // namespace weir::os
