#pragma once

#include "providers/cloud/deadline.hpp"
#include "providers/cloud/outcome.hpp"

namespace weir::providers {

inline constexpr std::string_view kFormType = "application/x-www-form-urlencoded";

struct HttpRequest {
  std::string method = "GET";
  std::string url;
  /// With names in lower case.
  Labels headers;
  std::string body;
  /// A metadata service hands out credentials in the clear, so no proxy may stand in between. It also answers
  /// at once or not at all.
  bool is_for_metadata = false;
  /// The authorities to trust. Default: those of SSL_CERT_FILE, or else the system's.
  std::string ca_file;
};

struct HttpReply {
  int status = 0;
  std::string body;
  /// With names in lower case.
  Labels headers;

  bool is_ok() const { return status >= 200 && status < 300; }
};

/// The scheme, the host and the port. What follows them may be secret.
std::string_view origin_of(std::string_view url);

/// Sends the request at most once, and follows no redirect. Any failure is an unknown outcome.
Outcome<HttpReply> send(const HttpRequest& request, Deadline deadline);

/// The body of a metadata service's reply, which must be a success.
Outcome<std::string> ask_metadata(HttpRequest request, Deadline deadline);

}  // namespace weir::providers
