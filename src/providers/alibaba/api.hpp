#pragma once

#include "providers/alibaba/wire.hpp"
#include "providers/cloud/keyring.hpp"

namespace weir::providers::alibaba {

/// Alibaba Cloud as one site's credentials reach it. Thread-safe.
class Api {
 public:
  explicit Api(Site site);

  Outcome<Identity> identity(Deadline deadline);
  Outcome<Document> call(const Action& action, Deadline deadline);
  /// Succeeds if the call would be allowed. It has no effect.
  Outcome<> dry_run(Action action, Deadline deadline);

 private:
  Site site_;
  Keyring keyring_;
};

}  // namespace weir::providers::alibaba
