#pragma once

// TCP within this process's network namespace. No socket here blocks.

#include <cstdint>
#include <set>
#include <vector>

#include "os/fd.hpp"

namespace weir::os {

inline constexpr int kHighestPort = 65'535;

/// 127.0.0.1 or ::1.
enum class Loopback : std::uint8_t { V4, V6 };

/// A socket, as /proc names it.
using SocketInode = std::int64_t;

/// The listening sockets that a connection to this port could reach.
std::vector<SocketInode> listeners_at(Loopback address, int port);

/// Empty if this process may not look.
std::set<SocketInode> sockets_of(int pid);

/// The connection may still be under way, and then shows its fate on first use.
Result<Fd> connect_to(Loopback address, int port);

/// On port 0, the kernel chooses one. Conflict if it is taken.
Result<Fd> listen_on(Loopback address, int port);
int port_of(const Fd& listener);

/// Makes closing the socket tell its peer that the connection broke, and did not just end.
void reset_on_close(const Fd& socket);

}  // namespace weir::os
