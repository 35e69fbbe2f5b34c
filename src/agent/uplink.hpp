#pragma once

#include <functional>
#include <map>
#include <memory>
#include <random>
#include <string>

#include "agent/relay.hpp"
#include "agent/server_access.hpp"
#include "model/messages.hpp"
#include "net/websocket_dial.hpp"

namespace weir::agent {

/// The agent's connection to its server, which it dials again whenever it has none. Of several it tries each
/// in turn.
class Uplink {
 public:
  /// Called from the loop, never from inside a method.
  struct Handlers {
    std::function<void()> on_open;
    /// A failed dial arrives as a Refused. Answer each Refused with `hang_up`, or end.
    std::function<void(message::FromServer)> on_message;
    /// Not called for `hang_up`.
    std::function<void()> on_close;
  };

  Uplink(net::EventLoop& loop, const ServerAccess& server, Relay& relay, Handlers handlers);
  Uplink(const Uplink&) = delete;
  Uplink& operator=(const Uplink&) = delete;

  void dial();
  /// Does nothing without a connection.
  void send(const message::FromAgent& message);
  /// The server has accepted this connection. One that it never accepts is given up.
  void confirm();
  /// Drops the connection, if there is one, and dials again after a pause.
  void hang_up(const std::string& reason);

 private:
  void on_dialled(net::ClientResult<std::unique_ptr<net::WebSocket>> dialled);
  void on_frame(std::string payload, bool binary);
  void on_stream(const protocol::Target& target, std::unique_ptr<protocol::Stream> stream);
  void lose(const std::string& reason);

  net::EventLoop& loop_;
  /// The first is the one to dial.
  std::vector<net::Url> urls_;
  net::DialOptions options_;
  Relay& relay_;
  Handlers handlers_;
  std::unique_ptr<net::WebSocket> socket_;
  /// Set along with the socket.
  std::optional<protocol::Multiplexer> streams_;
  bool is_confirmed_ = false;
  /// The pause, the dial or the wait to be confirmed.
  net::Subscription pending_;
  int failures_ = 0;
  /// By URL.
  std::map<std::string, std::string> last_complaints_;
  std::minstd_rand jitter_{std::random_device()()};
};

}  // namespace weir::agent
