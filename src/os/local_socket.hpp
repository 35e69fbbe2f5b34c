#pragma once

// Unix stream sockets. None of them blocks. They are named within an open directory, since the whole path of
// a socket may be no longer than 107 bytes.

#include <optional>
#include <string>
#include <string_view>

#include "os/fd.hpp"

namespace weir::os {

Result<Fd> listen_at(const Fd& directory, std::string_view name);

/// Nothing if no process holds the listening socket. Succeeds without waiting to be accepted.
Result<std::optional<Fd>> connect_at(const Fd& directory, std::string_view name);

/// Empty if nobody is waiting.
Fd accept_from(const Fd& listener);

/// Drops the byte if the peer is gone, or has a full buffer of them to read.
void send_byte(const Fd& socket, char byte);

struct Received {
  std::string bytes;
  bool peer_is_gone = false;
};

/// All that has arrived.
Received receive_bytes(const Fd& socket);

}  // namespace weir::os
