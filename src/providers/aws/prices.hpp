#pragma once

#include <mutex>

#include "providers/aws/api.hpp"

namespace weir::providers::aws {

/// Spot prices as they are now, and list prices as they were within the last day. All are for Linux.
class Prices {
 public:
  Outcome<> quote(Api& api, std::span<Offer> offers, Deadline deadline);

 private:
  struct Listed {
    std::optional<Cost> price;
    Time stale_at;
  };

  Outcome<> quote_on_demand(Api& api, std::span<Offer> offers, Deadline deadline);
  Listed remembered(const std::string& type);

  std::mutex mutex_;
  std::map<std::string, Listed> listed_;
};

}  // namespace weir::providers::aws
