#pragma once

#include "providers/gcp/history.hpp"

namespace weir::providers::gcp {

/// One installation's instances in a project. An instance's id is "zone/name".
class Instances {
 public:
  Instances(Api& api, std::string installation) : api_(api), installation_(std::move(installation)) {}

  /// Also one that is not there yet, or no longer, if its operations tell of it.
  Outcome<std::optional<Instance>> find(const std::string& id, Deadline deadline);
  /// Only one that is there. That it is not is an error.
  Outcome<std::optional<Instance>> get(const std::string& id, Deadline deadline);
  Outcome<std::vector<Instance>> list(Deadline deadline);
  Outcome<> remove(const std::string& id, Deadline deadline);

 private:
  std::string path_of(const std::string& id) const;
  bool is_ours(const Document& resource) const;
  Instance describe(const Document& resource, Deadline deadline);
  std::optional<Instance> trace(const std::string& id, Deadline deadline);

  Api& api_;
  std::string installation_;
};

}  // namespace weir::providers::gcp
