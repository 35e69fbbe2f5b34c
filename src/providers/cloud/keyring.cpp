#include "providers/cloud/keyring.hpp"

namespace weir::providers {

Outcome<Caller> Keyring::caller(Deadline deadline) {
  return cached_.get(deadline, [this](Deadline by) { return fetch(by); });
}

Outcome<Caller> Keyring::fetch(Deadline deadline) {
  const AccessKey key = WEIR_TRY(sources_.find_key(deadline));
  Identity identity = last_.identity;
  if (key.id != last_.id || key.secret != last_.secret) identity = WEIR_TRY(sources_.identify(key, deadline));
  if (identity.account.empty()) return unknown("the provider did not say whose the credentials are");
  last_ = {key, identity};
  if (!account_.empty() && identity.account != account_) {
    return refused(Refusal::Denied, "the credentials are of the account {}, but the instances are in {}",
                   identity.account, account_);
  }
  return last_;
}

}  // namespace weir::providers
