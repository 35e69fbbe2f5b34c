#include "net/internal/connector.hpp"

#include <thread>

#include "net/internal/resolve.hpp"

namespace weir::net {
namespace {

/// How long an endpoint that does not answer may keep the next from being tried.
constexpr Duration kPatience = 4s;

}  // namespace

Connector::Connector(EventLoop& loop, const Address& address, OnDone on_done)
    : loop_(loop), on_done_(std::move(on_done)) {
  auto resolve_and_report = [this, address, mailbox = loop.mailbox(), self = lifetime_.observe()] {
    mailbox->post([this, self, endpoints = resolve(address)] {
      if (!self.expired()) on_resolved(endpoints);
    });
  };
  if (needs_lookup(address)) {
    // A lookup cannot be interrupted, so nothing may wait for its thread.
    std::thread(std::move(resolve_and_report)).detach();
  } else {
    resolve_and_report();
  }
}

void Connector::on_resolved(Result<std::vector<Endpoint>> endpoints) {
  if (!endpoints) return finish(Failure(std::move(endpoints).error()));
  endpoints_ = *std::move(endpoints);
  try_next();
}

void Connector::try_next() {
  if (tried_ == endpoints_.size()) return finish(fail(ErrorCode::Unavailable, "{}", describe(first_error_)));
  auto socket = Socket::connect(endpoints_[tried_++]);
  if (!socket) return on_attempt_ended(socket.error());

  socket_ = *std::move(socket);
  connected_ = loop_.on_writable(socket_.fd(), [this] { on_attempt_ended(socket_.connect_error()); });
  if (tried_ < endpoints_.size()) {
    patience_ = loop_.after(kPatience, [this] { on_attempt_ended(make_error_code(std::errc::timed_out)); });
  }
}

void Connector::on_attempt_ended(std::error_code error) {
  connected_.cancel();
  patience_.cancel();
  if (!error) return finish(std::move(socket_));
  if (!first_error_) first_error_ = error;
  try_next();
}

void Connector::finish(Result<Socket> result) {
  std::exchange(on_done_, nullptr)(std::move(result));
}

}  // namespace weir::net
