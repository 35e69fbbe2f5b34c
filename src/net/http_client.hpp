#pragma once

#include <functional>
#include <memory>
#include <string>

#include "model/time.hpp"
#include "net/client.hpp"
#include "net/http.hpp"
#include "net/url.hpp"

namespace weir::net {

struct ClientRequest {
  std::string method = "GET";
  /// The path and query, already encoded.
  std::string target;
  /// Host and Content-Length are added.
  Headers headers;
  std::string body;
  /// For all of it, from connecting to the response's last byte.
  Duration timeout = 30s;
};

/// A blocking client of one server, for one thread at a time. It connects on first use and keeps the
/// connection.
class HttpClient {
 public:
  HttpClient(Url url, Trust trust);
  HttpClient(HttpClient&&) noexcept;
  HttpClient& operator=(HttpClient&&) noexcept;
  ~HttpClient();

  /// Any status is a success, and a response may be of any size. Only a GET is ever sent twice: when a kept
  /// connection turns out to have been closed.
  ClientResult<Response> send(const ClientRequest& request);

  using Sink = std::function<Result<>(std::string_view)>;
  /// The body of a 200 goes to `sink` as it comes, and the timeout starts afresh with each part. It is sent
  /// only once.
  ClientResult<Response> download(const ClientRequest& request, const Sink& sink);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace weir::net
