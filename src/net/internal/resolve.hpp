#pragma once

#include <vector>

#include "net/internal/socket.hpp"
#include "net/url.hpp"

namespace weir::net {

/// False for IP addresses and "localhost".
bool needs_lookup(const Address& address);

/// At least one endpoint, best first. Blocks if the address needs a lookup.
Result<std::vector<Endpoint>> resolve(const Address& address);

}  // namespace weir::net
