#pragma once

#include <functional>
#include <memory>
#include <string>

#include "model/time.hpp"
#include "net/client.hpp"
#include "net/event_loop.hpp"
#include "net/http.hpp"
#include "net/url.hpp"
#include "net/websocket.hpp"

namespace weir::net {

struct DialOptions {
  Url url;
  Trust trust;
  /// The path and query, already encoded.
  std::string target;
  Headers headers;
  /// From looking up the name to the server's answer.
  Duration timeout = 10s;
  WebSocketOptions websocket;
};

using OnDialled = std::move_only_function<void(ClientResult<std::unique_ptr<WebSocket>>)>;

/// Opens a WebSocket without blocking the loop. `on_done` is called once, later, unless the dial is cancelled
/// first. The WebSocket does not depend on the subscription.
Subscription dial_websocket(EventLoop& loop, DialOptions options, OnDialled on_done);

}  // namespace weir::net
