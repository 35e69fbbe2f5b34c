#pragma once

#include <functional>
#include <memory>

#include "net/event_loop.hpp"
#include "os/fd.hpp"
#include "protocol/stream.hpp"

namespace weir::agent {

/// Joins a stream to a socket. It holds no bytes of its own: each side is read only as fast as the other
/// takes. The end of one direction is passed on as such, and a break as a break.
class Conduit {
 public:
  /// Called once, from the loop, and may destroy the conduit. It is given the stream, to learn why.
  using OnDone = std::move_only_function<void(const protocol::Stream&)>;

  Conduit(net::EventLoop& loop, std::unique_ptr<protocol::Stream> stream, os::Fd socket, OnDone on_done);
  Conduit(const Conduit&) = delete;
  Conduit& operator=(const Conduit&) = delete;

 private:
  void pump();
  void write_to_socket();
  void read_from_socket();
  bool is_done() const;

  net::EventLoop& loop_;
  std::unique_ptr<protocol::Stream> stream_;
  os::Fd socket_;
  OnDone on_done_;
  bool is_reading_ = true;
  bool is_writing_ = true;
  net::Subscription readable_;
  net::Subscription writable_;
};

}  // namespace weir::agent
