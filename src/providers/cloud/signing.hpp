#pragma once

// What the signatures of AWS and of Alibaba Cloud have in common.

#include "net/url.hpp"
#include "providers/cloud/parameters.hpp"

namespace weir::providers {

struct AccessKey {
  std::string id;
  std::string secret;
  /// Only a temporary key has these.
  std::string session_token;
  std::optional<Time> expires_at;
};

/// A request to an API, by default a POST to its root.
struct Post {
  net::Url endpoint;
  Parameters query;
  /// With names in lower case. All of them are signed.
  Labels headers;
  std::string body;
  std::string method = "POST";
  /// It has nothing that needs an escape.
  std::string path = "/";

  std::string url() const;
  /// "host;x-amz-date".
  std::string header_names() const;
  /// The SHA-256 of the canonical request, in hex.
  std::string digest() const;
};

}  // namespace weir::providers
