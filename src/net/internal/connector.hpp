#pragma once

#include <functional>
#include <vector>

#include "net/event_loop.hpp"
#include "net/internal/lifetime.hpp"
#include "net/internal/socket.hpp"
#include "net/url.hpp"

namespace weir::net {

/// Looks a host up and tries its endpoints in turn, without blocking the loop. Destroying it gives up.
class Connector {
 public:
  /// Called once, later. It may destroy the connector.
  using OnDone = std::move_only_function<void(Result<Socket>)>;

  Connector(EventLoop& loop, const Address& address, OnDone on_done);

 private:
  void on_resolved(Result<std::vector<Endpoint>> endpoints);
  void try_next();
  void on_attempt_ended(std::error_code error);
  void finish(Result<Socket> result);

  EventLoop& loop_;
  OnDone on_done_;
  std::vector<Endpoint> endpoints_;
  std::size_t tried_ = 0;
  /// Of the best endpoint: the others often fail only because this host has no IPv6.
  std::error_code first_error_;
  Socket socket_;
  Subscription connected_;
  Subscription patience_;
  Lifetime lifetime_;
};

}  // namespace weir::net
