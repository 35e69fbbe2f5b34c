#pragma once

// Unix sockets. None of them blocks. They are named within an open directory, since the whole path of
// a socket may be no longer than 107 bytes.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "os/fd.hpp"

namespace weir::os {

/// Whether a socket carries a stream of bytes, or keeps messages apart.
enum class Framing : std::uint8_t { Bytes, Messages };

Result<std::pair<Fd, Fd>> make_socket_pair(Framing framing);

Result<Fd> listen_at(const Fd& directory, std::string_view name, Framing framing = Framing::Bytes);

/// Nothing if no process holds the listening socket. Succeeds without waiting to be accepted.
Result<std::optional<Fd>> connect_at(const Fd& directory, std::string_view name,
                                     Framing framing = Framing::Bytes);

/// Empty if nobody is waiting.
Fd accept_from(const Fd& listener);

/// Drops the byte if the peer is gone, or has a full buffer of them to read.
void send_byte(const Fd& socket, char byte);

/// Sends all of `message`, which must not be empty, and copies of a few descriptors; or else nothing.
Result<> send_message(const Fd& socket, std::string_view message, const std::vector<int>& descriptors = {});

struct Received {
  std::string bytes;
  std::vector<Fd> descriptors;
  bool peer_is_gone = false;
};

/// All that has arrived.
Received receive_bytes(const Fd& socket);

/// The next message. It has no bytes if none has arrived.
Received receive_message(const Fd& socket);

/// The process that connected. Nothing if it is outside this pid namespace.
std::optional<int> peer_of(const Fd& socket);

/// False for a descriptor that is anything else.
bool is_stream_socket(const Fd& descriptor);

}  // namespace weir::os
