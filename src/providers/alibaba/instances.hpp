#pragma once

#include <mutex>

#include "providers/alibaba/api.hpp"

namespace weir::providers::alibaba {

/// One installation's instances in a region.
///
/// ECS shows no instance once it is released, and may not show a new one yet. To tell the two apart, this
/// remembers for a while which were bought, and which were on their way out. After a restart it can only say
/// that it knows no such instance.
class Instances {
 public:
  Instances(Api& api, std::string installation) : api_(api), installation_(std::move(installation)) {}

  Outcome<std::optional<Instance>> find(const std::string& id, Deadline deadline);
  Outcome<std::vector<Instance>> list(Deadline deadline);

  /// For one that was just bought, or one whose release was accepted.
  void remember(const Instance& instance);

 private:
  struct Memory {
    Instance instance;
    Time forget_at;
  };

  Outcome<std::vector<Document>> describe(Parameters wanted, Deadline deadline);
  std::vector<Instance> ours_among(const std::vector<Document>& items);
  std::optional<Instance> recall(const std::string& id);
  std::optional<Instance> trace(const std::string& id, Deadline deadline);

  Api& api_;
  std::string installation_;
  std::mutex mutex_;
  std::map<std::string, Memory> memories_;
};

}  // namespace weir::providers::alibaba
