#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "model/error.hpp"
#include "net/url.hpp"

namespace weir::net {

struct Headers {
  /// In order. Control characters are sent as spaces, so no value can forge a header.
  std::vector<std::pair<std::string, std::string>> fields;

  void add(std::string name, std::string value);
  /// The first value of that name, whatever its case.
  std::optional<std::string_view> find(std::string_view name) const;
  /// Whether a header that is a comma-separated list holds `token`, whatever its case.
  bool lists(std::string_view name, std::string_view token) const;
};

/// A request as a server's handler gets it. Decoded text may hold any bytes.
struct Request {
  std::string method;
  /// The path and query as they were sent.
  std::string target;
  std::vector<std::string> path;
  Query query;
  Headers headers;
  std::string body;
  Address peer;
  /// Whether it is a well-formed request to become a WebSocket.
  bool wants_websocket = false;
};

/// Content-Length and Connection are added when it is sent, and the body is left out in answer to HEAD.
struct Response {
  int status = 200;
  Headers headers;
  std::string body;
};

Response json_response(int status, std::string body);

/// The status for the error's code, and the body {"error":{"code":"notFound","message":"..."}}.
Response error_response(const Error& error);

}  // namespace weir::net
