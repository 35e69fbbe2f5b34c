#pragma once

#include "model/people.hpp"

namespace weir::api {

/// Fills in whichever of `uid` and `gid` is left out, if this machine knows the account. It can block for
/// seconds.
Result<> fill_account_ids(UserSpec& user);

}  // namespace weir::api
