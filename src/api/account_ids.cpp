#include "api/account_ids.hpp"

#include "os/account.hpp"

namespace weir::api {

Result<> fill_account_ids(UserSpec& user) {
  if (user.unix_account.empty() || (user.uid && user.gid)) return {};
  const Result<os::Account> account = os::find_account(user.unix_account);
  if (account) {
    user.uid = user.uid.value_or(account->uid);
    user.gid = user.gid.value_or(account->gid);
  } else if (account.error().code == ErrorCode::Unavailable) {
    return fail_at("spec.unixAccount", "the server cannot look it up ({}); try again, or give uid and gid",
                   account.error().message);
  }
  return {};
}

}  // namespace weir::api
