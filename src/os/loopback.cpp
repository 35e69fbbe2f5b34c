#include "os/loopback.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <map>

#include "model/text.hpp"
#include "os/file.hpp"

namespace weir::os {
namespace {

/// The columns of /proc/net/tcp.
enum Column : std::uint8_t { LocalAddress = 1, State = 3, Inode = 9 };
constexpr std::string_view kListening = "0A";

/// By local address.
using Listeners = std::map<std::string, std::vector<SocketInode>>;

union Endpoint {
  sockaddr any;
  sockaddr_in v4;
  sockaddr_in6 v6;
};

Endpoint endpoint_of(Loopback address, int port) {
  const std::uint16_t number = htons(static_cast<std::uint16_t>(port));
  if (address == Loopback::V6)
    return {.v6 = {.sin6_family = AF_INET6, .sin6_port = number, .sin6_addr = in6addr_loopback}};
  return {.v4 = {.sin_family = AF_INET, .sin_port = number, .sin_addr = {htonl(INADDR_LOOPBACK)}}};
}

void switch_on(const Fd& socket, int level, int option) {
  const int on = 1;
  ::setsockopt(socket.get(), level, option, &on, sizeof on);
}

Fd socket_for(const Endpoint& endpoint) {
  Fd socket(::socket(endpoint.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (socket) switch_on(socket, IPPROTO_TCP, TCP_NODELAY);
  return socket;
}

/// As /proc writes an address of these 32-bit words.
std::string proc_form(std::initializer_list<std::uint32_t> words, int port) {
  std::string text;
  for (const std::uint32_t word : words) text += fmt::format("{:08X}", htonl(word));
  return fmt::format("{}:{:04X}", text, port);
}

/// Listeners come first in a table, and the rest of it can be long, so it is left unread.
Listeners listeners_in(const std::string& table) {
  Listeners found;
  const Fd file = open_file(table, O_RDONLY).value_or(Fd());
  std::string text;
  std::array<char, 4096> buffer{};
  for (ssize_t count = 0; (count = ::read(file.get(), buffer.data(), buffer.size())) > 0;) {
    text.append(buffer.data(), count);
    for (std::size_t end = 0; (end = text.find('\n')) != std::string::npos; text.erase(0, end + 1)) {
      std::vector<std::string_view> row = split(std::string_view(text).substr(0, end), ' ');
      std::erase(row, "");
      const auto inode = row.size() > Inode ? parse_integer(row[Inode]) : std::nullopt;
      if (!inode) continue;
      if (row[State] != kListening) return found;
      found[std::string(row[LocalAddress])].push_back(*inode);
    }
  }
  return found;
}

}  // namespace

std::vector<SocketInode> listeners_at(Loopback address, int port) {
  // In the kernel's order of preference. A wildcard of IPv6 may take IPv4 too, but nothing says if it does.
  const std::vector<std::string> choices =
      address == Loopback::V6
          ? std::vector{proc_form({0, 0, 0, 1}, port), proc_form({0, 0, 0, 0}, port)}
          : std::vector{proc_form({INADDR_LOOPBACK}, port), proc_form({0, 0, 0xffff, INADDR_LOOPBACK}, port),
                        proc_form({0}, port)};
  Listeners listeners = listeners_in("/proc/self/net/tcp6");
  if (address == Loopback::V4) listeners.merge(listeners_in("/proc/self/net/tcp"));
  for (const std::string& choice : choices) {
    if (const auto found = listeners.find(choice); found != listeners.end()) return found->second;
  }
  return {};
}

std::set<SocketInode> sockets_of(int pid) {
  constexpr std::string_view kPrefix = "socket:[";
  std::set<SocketInode> sockets;
  const std::string directory = fmt::format("/proc/{}/fd/", pid);
  for (const std::string& name : list_directory(directory).value_or(std::vector<std::string>())) {
    std::array<char, 64> buffer{};
    const ssize_t size = ::readlink((directory + name).c_str(), buffer.data(), buffer.size());
    const std::string_view link(buffer.data(), std::max<ssize_t>(size, 0));
    if (!link.starts_with(kPrefix)) continue;
    if (const auto inode = parse_integer(link.substr(kPrefix.size(), link.size() - kPrefix.size() - 1)))
      sockets.insert(*inode);
  }
  return sockets;
}

Result<Fd> connect_to(Loopback address, int port) {
  const Endpoint endpoint = endpoint_of(address, port);
  Fd socket = socket_for(endpoint);
  if (socket && (::connect(socket.get(), &endpoint.any, sizeof endpoint) == 0 || errno == EINPROGRESS))
    return socket;
  const int cause = errno;
  return fail_errno("connect to port", std::to_string(port), cause);
}

Result<Fd> listen_on(Loopback address, int port) {
  const Endpoint endpoint = endpoint_of(address, port);
  Fd socket = socket_for(endpoint);
  if (socket) switch_on(socket, SOL_SOCKET, SO_REUSEADDR);
  if (socket && ::bind(socket.get(), &endpoint.any, sizeof endpoint) == 0 &&
      ::listen(socket.get(), SOMAXCONN) == 0) {
    return socket;
  }
  const int cause = errno;
  Failure failure = fail_errno("listen on port", std::to_string(port), cause);
  if (cause == EADDRINUSE) failure.error().code = ErrorCode::Conflict;
  return failure;
}

int port_of(const Fd& listener) {
  Endpoint endpoint{};
  socklen_t size = sizeof endpoint;
  ::getsockname(listener.get(), &endpoint.any, &size);
  return ntohs(endpoint.v4.sin_port);
}

void reset_on_close(const Fd& socket) {
  const linger none{.l_onoff = 1, .l_linger = 0};
  ::setsockopt(socket.get(), SOL_SOCKET, SO_LINGER, &none, sizeof none);
}

}  // namespace weir::os
