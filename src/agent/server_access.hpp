#pragma once

#include <vector>

#include "net/client.hpp"

namespace weir::agent {

/// How a node reaches its server's routes.
struct ServerAccess {
  std::vector<net::Url> urls;
  net::Trust trust;
  net::Headers headers;
};

}  // namespace weir::agent
