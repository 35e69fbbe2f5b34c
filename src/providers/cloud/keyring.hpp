#pragma once

#include <functional>

#include "providers/cloud/cached.hpp"
#include "providers/cloud/cloud.hpp"
#include "providers/cloud/signing.hpp"

namespace weir::providers {

/// An access key, and whose it is.
struct Caller : AccessKey {
  Identity identity;
};

/// Gives out a site's access key, but never one of another account: a listing made with that would be empty,
/// and all the site's instances would pass for gone.
class Keyring {
 public:
  struct Sources {
    std::function<Outcome<AccessKey>(Deadline)> find_key;
    std::function<Outcome<Identity>(const AccessKey&, Deadline)> identify;
  };

  /// If `account` is empty, any will do.
  Keyring(std::string account, Sources sources)
      : account_(std::move(account)), sources_(std::move(sources)) {}

  Outcome<Caller> caller(Deadline deadline);
  void forget() { cached_.forget(); }

 private:
  Outcome<Caller> fetch(Deadline deadline);

  std::string account_;
  Sources sources_;
  Cached<Caller> cached_;
  /// Saves asking about the same key again. Only `fetch` touches it.
  Caller last_;
};

}  // namespace weir::providers
