#pragma once

#include <chrono>
#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <string>

#include "net/event_loop.hpp"
#include "net/http_server.hpp"
#include "net/internal/allowance.hpp"
#include "net/internal/connection.hpp"
#include "net/internal/http_parser.hpp"

namespace weir::net {

/// One client's connection to the server: a request is read, handled and answered before the next is looked
/// at.
///
/// When connections or memory run short, whoever has kept the server waiting longest gives way. A client
/// without a credential can do nothing but keep it waiting, so it cannot shut out one that is prompt.
class ServerSession final : public std::enable_shared_from_this<ServerSession>, private Connection::Listener {
 public:
  /// How many of the largest bodies may be in memory at once, in each direction.
  static constexpr std::size_t kMostBodies = 64;

  /// What the sessions of a server share.
  struct Host {
    EventLoop& loop;
    ServerLimits limits;
    bool tls_only;
    HttpServer::Handler handler;
    /// Gives up the server's ownership of a session.
    std::move_only_function<void(const std::shared_ptr<ServerSession>&)> remove;
    /// For large bodies: those of requests until they are answered, and of responses until they are sent.
    Allowance requests{kMostBodies * limits.largest_body};
    Allowance responses{kMostBodies * limits.largest_body};
    /// The admitted sessions in which it is the client's turn, longest first.
    std::list<ServerSession*> waiting;
  };

  enum class Admission : std::uint8_t { Serve, TurnAway };

  ServerSession(Host& host, std::unique_ptr<Connection> connection, Address peer, Admission admission);
  ServerSession(const ServerSession&) = delete;
  ServerSession& operator=(const ServerSession&) = delete;
  ~ServerSession() override;

  /// Closes one session for the sake of a new client, and says whether any could be spared.
  static bool make_way(Host& host);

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
  using Clock = std::chrono::steady_clock;
  enum class Phase : std::uint8_t { Idle, Reading, Handling, Streaming, Writing, Closing };
  enum class Framing : std::uint8_t { NoBody, Plain, Chunks };

  void on_input() override;
  void on_sent() override;
  void on_end(Ending ending) override;

  void enter(Phase phase);
  void start_reading();
  void read_request();
  /// Says whether this request is still being read.
  bool find_room_for_request(std::size_t size);
  bool find_room_for_response(std::size_t size);
  /// Whether any of a request has come.
  bool is_amid_request() const;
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
  /// In `Host::waiting`, and since when.
  std::optional<std::list<ServerSession*>::iterator> place_;
  Clock::time_point waits_since_;
  /// Only while reading.
  std::unique_ptr<HttpParser> parser_;
  Allowance::Share request_share_;
  /// Only while a response is on its way.
  Allowance::Share response_share_;
  Clock::time_point last_sent_;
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
