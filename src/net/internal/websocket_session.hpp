#pragma once

#include <memory>

#include "net/event_loop.hpp"
#include "net/internal/connection.hpp"
#include "net/internal/websocket_wire.hpp"
#include "net/websocket.hpp"

namespace weir::net {

/// Takes over a connection whose opening handshake is done. Text is not checked for being UTF-8.
std::unique_ptr<WebSocket> make_websocket(EventLoop& loop, std::unique_ptr<Connection> connection, Role role,
                                          WebSocketOptions options);

}  // namespace weir::net
