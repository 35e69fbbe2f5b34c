#pragma once

#include "auth/token.hpp"
#include "cli/login.hpp"
#include "manifest/codec.hpp"
#include "net/failover_client.hpp"
#include "net/websocket_dial.hpp"

namespace weir::cli {

struct ApiRequest {
  std::string method = "GET";
  /// Under /weir/v1, already encoded.
  std::string path;
  net::Query query;
  std::string body;
};

/// "/jobs/42" from "jobs" and "42". The name stays one segment, whatever it holds.
std::string path_of(std::string_view collection, std::string_view name);

/// A client of the native API.
class Client {
 public:
  /// With `current_login()`. Nothing is sent yet.
  static Checked<Client> create();
  static Checked<Client> create(const Login& login);

  /// Any status but 2xx is a problem, with the server's message.
  Checked<net::Response> send(const ApiRequest& request);

  /// The same, with the body of a success going to `sink` as it comes. It waits up to `patience` for each
  /// part.
  Checked<> download(const ApiRequest& request, Duration patience, const net::HttpClient::Sink& sink);

  Checked<manifest::Value> fetch(const ApiRequest& request);

  template <class T>
  Checked<T> fetch_as(const ApiRequest& request) {
    return decode<T>(WEIR_TRY(fetch(request)));
  }

  /// Follows `next` to the end of a list.
  Checked<manifest::Value> fetch_all(ApiRequest request);

  /// Runs `loop` until the server has answered. Start the WebSocket before running it again.
  Checked<std::unique_ptr<net::WebSocket>> dial(net::EventLoop& loop, const ApiRequest& request);

  /// From now on, reads wait out a server that has answered before and is now away, until `deadline` on the
  /// steady clock. Jobs survive a restart, so whatever follows a job should too.
  void outlast_restarts(Duration deadline = Duration::max()) { outlast_until_ = deadline; }

  template <class T>
  static Result<T> decode(const manifest::Value& reply) {
    return manifest::decode<T>("the server's reply", reply, manifest::Reading::Lenient);
  }

 private:
  Client(const std::vector<net::Url>& urls, net::Trust trust, std::string token)
      : trust_(std::move(trust)), http_(urls, trust_), token_(std::move(token)) {}

  Checked<net::Response> send_once(const ApiRequest& request);
  Checked<net::Response> exchange(const ApiRequest& request, Duration timeout,
                                  const net::HttpClient::Sink& sink);

  net::Trust trust_;
  net::FailoverClient http_;
  std::string token_;
  /// Whether its server is one that `weir up` started.
  bool is_local_ = false;
  bool has_answered_ = false;
  std::optional<Duration> outlast_until_;
};

}  // namespace weir::cli
