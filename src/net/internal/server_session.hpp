#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "net/event_loop.hpp"
#include "net/http_server.hpp"
#include "net/internal/connection.hpp"
#include "net/internal/http_parser.hpp"

namespace weir::net {

/// One client's connection to the server: a request is read, handled and answered before the next is looked
/// at.
class ServerSession final : public std::enable_shared_from_this<ServerSession>, private Connection::Listener {
 public:
  /// What the sessions of a server share.
  struct Host {
    EventLoop& loop;
    ServerLimits limits;
    bool tls_only;
    HttpServer::Handler handler;
    /// Gives up the server's ownership of a session.
    std::move_only_function<void(const std::shared_ptr<ServerSession>&)> remove;
  };

  enum class Admission : std::uint8_t { Serve, TurnAway };

  ServerSession(Host& host, std::unique_ptr<Connection> connection, Address peer, Admission admission);

  void respond(Response response);
  void accept_websocket(WebSocketOptions options, Responder::OnWebSocket on_open);

  // For a BodyStream.
  void begin_body(Response head);
  void watch_body(std::function<void()> on_change) { on_body_change_ = std::move(on_change); }
  void write_body(std::string_view bytes);
  void finish_body();
  void abort_body();
  std::size_t backlog() const { return connection_->backlog(); }

 private:
  enum class Phase : std::uint8_t { Idle, Reading, Handling, Streaming, Writing, Closing };
  enum class Framing : std::uint8_t { NoBody, Plain, Chunks };

  void on_input() override;
  void on_sent() override;
  void on_end(Ending ending) override;

  void start_reading();
  void read_request();
  std::optional<Error> reason_to_turn_away() const;
  void dispatch(HttpMessage message);
  /// Answers, and closes the connection.
  void refuse(const Error& error, std::optional<int> status = std::nullopt);
  void end_response();
  void tell_body_watcher() const;
  void close_after(Duration delay);
  void close();
  Duration read_timeout() const;

  Host& host_;
  std::unique_ptr<Connection> connection_;
  Address peer_;
  Admission admission_;
  Phase phase_ = Phase::Idle;
  /// Only while reading.
  std::unique_ptr<HttpParser> parser_;
  /// What the answer depends on, of the present request.
  bool keep_alive_ = false;
  bool is_head_ = false;
  std::optional<std::string> websocket_key_;
  /// Only while streaming.
  Framing framing_ = Framing::NoBody;
  std::function<void()> on_body_change_;
  Subscription deadline_;
};

}  // namespace weir::net
