#include "net/internal/connection.hpp"

#include <array>
#include <tuple>

namespace weir::net {
namespace {

/// One read in each turn of the loop, so that a busy peer cannot starve the others.
constexpr std::size_t kReadSize = 64 << 10;
constexpr char kTlsHandshakeRecord = 0x16;

bool would_block(std::error_code error) {
  return error == std::errc::resource_unavailable_try_again;
}

void release(std::string& buffer) {
  std::string().swap(buffer);
}

}  // namespace

Connection::Connection(EventLoop& loop, Socket socket, std::shared_ptr<void> ticket)
    : loop_(loop), socket_(std::move(socket)), ticket_(std::move(ticket)) {
  resume_reading();
}

Connection::~Connection() {
  finishing_ = true;
  std::ignore = write_backlog();
}

void Connection::start_tls(TlsContext::Shared context, const Address& server) {
  tls_.emplace(std::move(context), wire_, server);
  flush_soon();
}

void Connection::consume(std::size_t count) {
  input_.erase(0, count);
  if (input_.empty()) release(input_);
}

void Connection::resume_reading() {
  if (!readable_ && !ended_) readable_ = loop_.on_readable(socket_.fd(), [this] { read(); });
}

void Connection::send(std::string_view bytes) {
  if (finishing_ || ended_) return;
  output_ += bytes;
  flush_soon();
}

void Connection::finish() {
  finishing_ = true;
  resume_reading();
  flush_soon();
}

void Connection::read() {
  const std::size_t before = input_.size();
  std::optional<Ending> ending = receive();
  if (backlog() > 0) flush_soon();
  if (ending) {
    ended_ = true;
    readable_.cancel();
    writable_.cancel();
  }

  const auto self = lifetime_.observe();
  if (finishing_) {
    release(input_);
  } else if (input_.size() > before) {
    listener_->on_input();
  }
  if (ending && !self.expired() && listener_ != nullptr) listener_->on_end(*std::move(ending));
}

std::optional<Ending> Connection::receive() {
  std::array<char, kReadSize> buffer;
  const auto count = socket_.read(buffer);
  if (!count && would_block(count.error())) return std::nullopt;
  if (!count) return Ending{.kind = Ending::Kind::Broken, .reason = describe(count.error())};
  if (*count == 0) return Ending{};

  const std::string_view received(buffer.data(), *count);
  if (auto context = std::exchange(allowed_tls_, nullptr);
      context && received.front() == kTlsHandshakeRecord) {
    tls_.emplace(std::move(context), wire_);
  }
  if (tls_) return tls_->decrypt(received, input_);
  input_ += received;
  return std::nullopt;
}

void Connection::flush_soon() {
  if (writable_ || std::exchange(flush_posted_, true)) return;
  loop_.post([this, self = lifetime_.observe()] {
    if (self.expired()) return;
    flush_posted_ = false;
    if (!ended_) flush();
  });
}

void Connection::flush() {
  const auto sent = write_backlog();
  if (!sent) {
    // The peer may have said why before it left, so it is for the reader to come to the end.
    writable_.cancel();
    return resume_reading();
  }
  if (wire_.empty()) {
    writable_.cancel();
    if (finishing_) socket_.end_writing();
  } else if (!writable_) {
    writable_ = loop_.on_writable(socket_.fd(), [this] { flush(); });
  }
  if (*sent > 0) listener_->on_sent();
}

SystemResult<std::size_t> Connection::write_backlog() {
  std::size_t sent = 0;
  while (wire_sent_ < wire_.size() || refill_wire()) {
    const auto count = socket_.write(std::string_view(wire_).substr(wire_sent_));
    if (!count && would_block(count.error())) break;
    if (!count) return count;
    wire_sent_ += *count;
    sent += *count;
  }
  return sent;
}

bool Connection::refill_wire() {
  release(wire_);
  wire_sent_ = 0;
  if (!tls_) {
    wire_.swap(output_);
  } else if (tls_->established()) {
    if (!output_.empty()) tls_->encrypt(output_);
    release(output_);
    if (finishing_ && !std::exchange(said_goodbye_, true)) tls_->say_goodbye();
  }
  return !wire_.empty();
}

}  // namespace weir::net
