#pragma once

#include "providers/aws/wire.hpp"
#include "providers/cloud/keyring.hpp"

namespace weir::providers::aws {

/// AWS as one site's credentials reach it. Thread-safe.
class Api {
 public:
  explicit Api(Site site);

  const Site& site() const { return site_; }
  Outcome<Identity> identity(Deadline deadline);

  Outcome<Document> call(const Action& action, Deadline deadline);
  /// The items of the list named `set`, from every page.
  Outcome<std::vector<Document>> describe(Action action, std::string_view set, Deadline deadline);
  /// Succeeds if the call would be allowed. It has no effect.
  Outcome<> dry_run(Action action, Deadline deadline);

  Outcome<Document> products(std::string json, Deadline deadline);
  Outcome<Document> auto_scaling(const Action& action, Deadline deadline);
  Outcome<Document> eks(RestCall call, Deadline deadline);

 private:
  /// Has the key fetched afresh if the reply says that it is spent.
  Outcome<Document> checked(Outcome<Document> reply);

  Site site_;
  Keyring keyring_;
};

/// For a Describe action: the values that each filter lets through.
Parameters filters(const std::map<std::string, std::vector<std::string>>& values_by_name);

}  // namespace weir::providers::aws
