#pragma once

#include "providers/cloud/signing.hpp"

namespace weir::providers::aws {

struct Scope {
  std::string region;
  std::string service;
};

/// The request with the headers of Signature Version 4.
Post signed_with(Post post, const AccessKey& key, const Scope& scope, Time now);

}  // namespace weir::providers::aws
