#include "agent/conduit.hpp"

#include <sys/socket.h>

#include <array>

#include "os/loopback.hpp"

namespace weir::agent {
namespace {

/// One read in each turn of the loop, so that a busy socket cannot starve the others.
constexpr std::size_t kReadSize = 64 << 10;

}  // namespace

Conduit::Conduit(net::EventLoop& loop, std::unique_ptr<protocol::Stream> stream, os::Fd socket,
                 OnDone on_done)
    : loop_(loop),
      stream_(std::move(stream)),
      socket_(std::move(socket)),
      on_done_(std::move(on_done)),
      writable_(loop_.on_writable(socket_.get(), [this] { pump(); })) {
  stream_->watch([this] { pump(); });
}

void Conduit::pump() {
  write_to_socket();
  read_from_socket();

  const bool is_over = is_done();
  if (is_over || stream_->input().empty()) {
    writable_.cancel();
  } else if (!writable_) {
    writable_ = loop_.on_writable(socket_.get(), [this] { pump(); });
  }
  if (is_over || !is_reading_ || stream_->room() == 0) {
    readable_.cancel();
  } else if (!readable_) {
    readable_ = loop_.on_readable(socket_.get(), [this] { pump(); });
  }
  if (!is_over) return;

  if (stream_->failure()) os::reset_on_close(socket_);
  const std::unique_ptr<protocol::Stream> stream = std::move(stream_);
  stream->close();
  std::exchange(on_done_, nullptr)(*stream);
}

void Conduit::write_to_socket() {
  const std::string_view input = stream_->input();
  if (is_writing_ && !input.empty()) {
    const ssize_t count = ::send(socket_.get(), input.data(), input.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (count >= 0) stream_->consume(count);
    is_writing_ = count >= 0 || errno == EAGAIN;
  }
  // The peer may have said why before it left, so reading goes on.
  if (!is_writing_) return stream_->consume(stream_->input().size());
  if (stream_->is_at_end() && !stream_->failure()) {
    ::shutdown(socket_.get(), SHUT_WR);
    is_writing_ = false;
  }
}

void Conduit::read_from_socket() {
  if (!is_reading_ || stream_->room() == 0) return;
  std::array<char, kReadSize> buffer;  // NOLINT(*-member-init): only what was read is used.
  const ssize_t count =
      ::recv(socket_.get(), buffer.data(), std::min(buffer.size(), stream_->room()), MSG_DONTWAIT);
  if (count > 0) return stream_->write({buffer.data(), buffer.data() + count});
  if (count == 0) {
    is_reading_ = false;
    stream_->end();
  } else if (errno != EAGAIN) {
    stream_->close(os::fail_errno("read from", "the connection").error());
  }
}

bool Conduit::is_done() const {
  return stream_->failure() || (!is_writing_ && (!is_reading_ || stream_->is_closed()));
}

}  // namespace weir::agent
