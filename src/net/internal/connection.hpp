#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "net/event_loop.hpp"
#include "net/internal/ending.hpp"
#include "net/internal/lifetime.hpp"
#include "net/internal/socket.hpp"
#include "net/internal/tls_session.hpp"

namespace weir::net {

/// A buffered stream of bytes, with or without TLS. While it is idle it holds no buffers.
class Connection {
 public:
  /// Called from the loop, never from inside a method. Each call may destroy the connection.
  class Listener {
   public:
    virtual ~Listener() = default;
    /// input() has grown.
    virtual void on_input() = 0;
    /// backlog() has shrunk.
    virtual void on_sent() {}
    /// The last call.
    virtual void on_end(Ending ending) = 0;
  };

  /// `ticket` is only held, so that whoever gave it can count the connections that are still open.
  Connection(EventLoop& loop, Socket socket, std::shared_ptr<void> ticket = nullptr);
  /// Sends as much of the backlog as the kernel takes at once.
  ~Connection();

  /// For a server: speaks TLS if the first byte to come starts a TLS handshake.
  void allow_tls(TlsContext::Shared context) { allowed_tls_ = std::move(context); }
  /// For a client. What it sends is held back until the server has proved who it is.
  void start_tls(TlsContext::Shared context, const Address& server);
  bool is_tls() const { return tls_.has_value(); }
  /// Whether data can have been sent.
  bool established() const { return !tls_ || tls_->established(); }

  /// There must be a listener whenever the loop runs.
  void set_listener(Listener* listener) { listener_ = listener; }

  std::string_view input() const { return input_; }
  void consume(std::size_t count);
  /// While paused, neither input nor the end is noticed.
  void pause_reading() { readable_.cancel(); }
  void resume_reading();
  /// Whether nothing, not even the end, has come that has not been consumed.
  bool is_quiet() const { return !ended_ && input_.empty() && !socket_.is_readable(); }

  /// Queues bytes, to be written when the loop has run the tasks that are already due.
  void send(std::string_view bytes);
  std::size_t backlog() const { return output_.size() + wire_.size() - wire_sent_; }

  /// Sends the backlog and then the end of the stream, and discards input until the peer closes too. Closing
  /// outright, with input unread, would reset the connection and could destroy what was sent last.
  void finish();

 private:
  void read();
  std::optional<Ending> receive();
  void flush_soon();
  void flush();
  SystemResult<std::size_t> write_backlog();
  bool refill_wire();

  EventLoop& loop_;
  Socket socket_;
  std::shared_ptr<void> ticket_;
  Listener* listener_ = nullptr;
  std::string input_;
  /// Bytes wait in `output_`, then move to `wire_`, encrypted if need be.
  std::string output_;
  std::string wire_;
  std::size_t wire_sent_ = 0;
  TlsContext::Shared allowed_tls_;
  std::optional<TlsSession> tls_;
  bool flush_posted_ = false;
  bool finishing_ = false;
  bool said_goodbye_ = false;
  bool ended_ = false;
  Subscription readable_;
  Subscription writable_;
  Lifetime lifetime_;
};

}  // namespace weir::net
