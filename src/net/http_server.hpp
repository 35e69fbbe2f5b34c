#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>

#include "model/error.hpp"
#include "net/body_stream.hpp"
#include "net/event_loop.hpp"
#include "net/http.hpp"
#include "net/url.hpp"
#include "net/websocket.hpp"

namespace weir::net {

struct ServerLimits {
  /// The request line and headers together. Past it: 431.
  std::size_t largest_header = 16 << 10;
  /// Past it: 413.
  std::size_t largest_body = 4 << 20;
  /// From a new connection, or a later request's first byte, to the request's last. Past it: 408.
  Duration read_timeout = 30s;
  /// Between a response and the next request.
  Duration idle_timeout = 120s;
  /// How long a client may take none of its response.
  Duration write_timeout = 30s;
  /// WebSockets included. Past it: 503.
  std::size_t most_connections = 16'384;
};

struct ServerOptions {
  Address listen;
  /// PEM: the server's certificate, then its issuers. Clients that pin the CA need it here.
  std::string certificate_chain;
  std::string private_key;
  /// Refuses plain HTTP even on loopback. On any other address it is refused regardless.
  bool tls_only = false;
  ServerLimits limits;
};

/// The right to answer one request: once, at any time, from any thread, even after the server is gone.
/// Dropping it unused answers 500.
class Responder {
 public:
  using OnWebSocket = std::move_only_function<void(std::unique_ptr<WebSocket>)>;

  Responder(std::shared_ptr<EventLoop::Mailbox> mailbox, std::weak_ptr<ServerSession> session);
  Responder(Responder&&) noexcept = default;
  Responder& operator=(Responder&& other) noexcept;
  ~Responder();

  void respond(Response response);

  /// Sends `head`, whose own body is left out. Without a Content-Length the body goes in chunks. Only this is
  /// for the loop's thread alone.
  BodyStream begin(Response head);

  /// Accepts a request that `wants_websocket`; any other gets a 400. `on_open` is called on the loop's
  /// thread, or dropped if there is no WebSocket to give it, as when the client has left.
  void accept_websocket(WebSocketOptions options, OnWebSocket on_open);

  /// Whether the client has left, so that a long poll may stop waiting.
  bool abandoned() const { return session_.expired(); }

 private:
  void answer_if_unused();

  /// Null once used.
  std::shared_ptr<EventLoop::Mailbox> mailbox_;
  std::weak_ptr<ServerSession> session_;
};

/// HTTP/1.1 with keep-alive. TLS and plain HTTP share the port, told apart by a connection's first byte.
///
/// Make and destroy it on the loop's thread, or while the loop is not running, and not from its own handler.
/// Destroying it closes every connection that has not become a WebSocket.
class HttpServer {
 public:
  /// Called on the loop's thread, so it must not block.
  using Handler = std::move_only_function<void(Request, Responder)>;

  static Result<std::unique_ptr<HttpServer>> listen(EventLoop& loop, const ServerOptions& options,
                                                    Handler handler);
  virtual ~HttpServer() = default;

  /// Where it listens, with the port that the kernel chose if 0 was asked for.
  virtual const Address& address() const = 0;

  /// For connections that are accepted from now on.
  virtual Result<> set_certificate(std::string_view chain, std::string_view private_key) = 0;
};

}  // namespace weir::net
