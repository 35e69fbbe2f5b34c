#pragma once

// AWS Signature Version 4.

#include <string>

#include "model/time.hpp"

namespace weir::auth::sigv4 {

struct Key {
  std::string id;
  std::string secret;
};

struct Scope {
  Time time;
  std::string region;
  std::string service;
};

/// "20261105T093000Z", as the header x-amz-date has it.
std::string timestamp(Time time);

/// The Authorization header for a request with this canonical form's SHA-256, in hex. `header_names` are
/// those that it covers, as in "host;x-amz-date".
std::string authorization(const Key& key, const Scope& scope, std::string_view header_names,
                          std::string_view request_digest);

}  // namespace weir::auth::sigv4
