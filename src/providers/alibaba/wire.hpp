#pragma once

// One request to one of Alibaba Cloud's services, with a key that the caller has found.

#include "providers/cloud/deadline.hpp"
#include "providers/cloud/document.hpp"
#include "providers/cloud/outcome.hpp"
#include "providers/cloud/signing.hpp"

namespace weir::providers::alibaba {

struct Service {
  std::string_view host_prefix;
  std::string_view version;
};
inline constexpr Service kEcs{"ecs", "2014-05-26"};
inline constexpr Service kVpc{"vpc", "2016-04-28"};
inline constexpr Service kSts{"sts", "2015-04-01"};

struct Action {
  std::string name;
  Parameters parameters;
  Service service = kEcs;
};

/// A key without an id signs nothing.
Outcome<Document> post_action(const Site& site, const AccessKey& key, const Action& action,
                              Deadline deadline);

}  // namespace weir::providers::alibaba
