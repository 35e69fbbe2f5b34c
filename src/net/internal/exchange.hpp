#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "net/client.hpp"
#include "net/event_loop.hpp"
#include "net/http_client.hpp"
#include "net/internal/connection.hpp"
#include "net/internal/connector.hpp"
#include "net/internal/http_parser.hpp"
#include "net/internal/tls_context.hpp"

namespace weir::net {

/// A server, as its clients see it.
struct Destination {
  Url url;
  Trust trust;
  /// Made when it is first needed.
  TlsContext::Shared tls;
};

/// A client's side of one request and its response. Destroying it gives up.
class Exchange final : private Connection::Listener {
 public:
  struct Outcome {
    Response response;
    /// If it may be used further. It has no listener.
    std::unique_ptr<Connection> connection;
  };
  /// Called once, later. It may destroy the exchange.
  using OnDone = std::move_only_function<void(ClientResult<Outcome>)>;

  /// Makes a new connection if `connection` is null. `destination` must outlive the exchange.
  Exchange(EventLoop& loop, Destination& destination, const ClientRequest& request,
           std::unique_ptr<Connection> connection, OnDone on_done);

  /// As `HttpClient::download` has it, unless `sink` is null.
  void divert_body(HttpClient::Sink sink) { sink_ = std::move(sink); }

 private:
  void on_input() override;
  void on_end(Ending ending) override;

  Result<> prepare_trust();
  void on_connected(Result<Socket> socket);
  void send_request();
  void set_deadline();
  void expect_response();
  void succeed();
  void give_up(std::string_view reason);
  void distrust(std::string_view reason);
  void finish(ClientResult<Outcome> result);

  EventLoop& loop_;
  Destination& destination_;
  std::string method_;
  std::string request_;
  Duration timeout_;
  OnDone on_done_;
  HttpClient::Sink sink_;
  std::optional<Connector> connector_;
  std::unique_ptr<Connection> connection_;
  std::unique_ptr<HttpParser> parser_;
  Subscription deadline_;
};

}  // namespace weir::net
