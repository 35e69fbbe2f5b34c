#pragma once

// A way into a running attempt, through its agent's connection. For the loop's thread only.
//
//   Tunnel tunnel = WEIR_TRY(gateway.open_tunnel(connection, {.attempt = rank.id, .port = 8000}));
//   tunnel->write(request);
//   tunnel->watch([&] {
//     reply += tunnel->input();
//     tunnel->consume(tunnel->input().size());
//     if (tunnel->is_at_end()) finish(reply, tunnel->failure());
//   });
//
// A refusal, such as that nothing listens, arrives as a `failure` of a tunnel that never `has_opened`.
// Nothing here times out, except with the agent's connection. `protocol::Stream` has the whole contract.

#include "protocol/stream.hpp"

namespace weir::gateway {

using Tunnel = std::unique_ptr<protocol::Stream>;

}  // namespace weir::gateway
