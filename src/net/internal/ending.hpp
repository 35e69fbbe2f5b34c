#pragma once

#include <cstdint>
#include <string>

namespace weir::net {

/// How a connection came to its end.
struct Ending {
  enum class Kind : std::uint8_t {
    Closed,     ///< By the peer, in good order.
    Broken,     ///< By the network, or by a peer that does not speak the protocol.
    Untrusted,  ///< By us, over the server's certificate.
  };

  Kind kind = Kind::Closed;
  std::string reason = "the other end closed the connection";
};

}  // namespace weir::net
