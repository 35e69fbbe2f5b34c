#pragma once

#include "model/bootstrap.hpp"
#include "os/account.hpp"

namespace weir::agent {

/// The account of that name, which is created with `ids` if the node lacks it. One that exists keeps its own
/// numbers. It can block for seconds, and may be called from any thread.
///
/// Two accounts never share a uid, since each would have the other's files and rights, sudo included. An
/// image's own user, such as ubuntu, is renumbered to make room. A system account or another job's account is
/// not, and that is an error.
Result<os::Account> find_or_create_account(const std::string& name, const AccountIds& ids);

}  // namespace weir::agent
