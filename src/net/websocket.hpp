#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

#include "model/time.hpp"

namespace weir::net {

struct WebSocketOptions {
  /// A larger incoming message, whole or in fragments, ends the connection.
  std::size_t largest_frame = 8 << 20;
  /// So does a peer that falls this far behind in reading.
  std::size_t largest_backlog = 256 << 20;
  /// A peer that is dead or paused is noticed within this time. Pings keep a live one from being silent.
  Duration dead_after = 20s;
};

/// Either end of a WebSocket, for the loop's thread only. No handler is called from inside a method.
///
/// Destroying it, which a handler may do, drops the connection and calls nothing more. To be sure that what
/// was sent goes out, call close() and keep it until `on_close`.
class WebSocket {
 public:
  struct Handlers {
    std::move_only_function<void(std::string payload, bool binary)> on_message;
    /// Called exactly once, whichever end closes and why.
    std::move_only_function<void(std::string reason)> on_close;
  };

  virtual ~WebSocket() = default;

  /// Call once, before returning to the loop. Nothing is received until then.
  virtual void start(Handlers handlers) = 0;

  /// Queues a message. Those queued in one turn of the loop leave in one write. Does nothing after close().
  virtual void send(std::string_view payload, bool binary) = 0;

  /// Sends what is queued, then closes. No more messages are delivered.
  virtual void close() = 0;

  /// How long ago anything, a pong included, last came from the peer.
  virtual Duration silence() const = 0;

  /// The bytes that are queued and that the kernel has not yet taken.
  virtual std::size_t backlog() const = 0;
};

}  // namespace weir::net
