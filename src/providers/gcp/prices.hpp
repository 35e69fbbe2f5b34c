#pragma once

#include <mutex>

#include "providers/gcp/api.hpp"

namespace weir::providers::gcp {

/// Google prices no machine type, only its cores, memory, GPUs and local SSDs, and names those only in prose.
/// So an offer is quoted only if each of its parts matches a known description at one price.
///
/// The price list is tens of megabytes. It is read once a day, and a call that runs out of time leaves the
/// rest to the next.
class Prices {
 public:
  /// In billionths of a dollar for one unit, by what is sold and in which region. Nothing where SKUs
  /// disagree.
  using Rates = std::map<std::pair<std::string, std::string>, std::optional<std::int64_t>>;

  Outcome<> quote(Api& api, std::span<Offer> offers, Deadline deadline);

 private:
  Outcome<> read_on(Api& api, Deadline deadline);

  std::timed_mutex mutex_;
  Rates rates_;
  Time read_at_;
  Rates unfinished_;
  std::string next_page_;
};

}  // namespace weir::providers::gcp
