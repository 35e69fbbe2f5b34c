#include "net/internal/socket.hpp"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "model/text.hpp"

namespace weir::net {
namespace {

constexpr int kFlags = SOCK_NONBLOCK | SOCK_CLOEXEC;

std::unexpected<std::error_code> last_error() {
  return std::unexpected(std::error_code(errno, std::generic_category()));
}

std::string print_ip(int family, const void* address) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(family, address, text.data(), text.size());
  return text.data();
}

}  // namespace

std::string describe(std::error_code error) {
  return lower(error.message());
}

Address Endpoint::address() const {
  if (storage.ss_family == AF_INET) {
    const auto& ipv4 = reinterpret_cast<const sockaddr_in&>(storage);
    return {.host = print_ip(AF_INET, &ipv4.sin_addr), .port = ntohs(ipv4.sin_port)};
  }
  const auto& ipv6 = reinterpret_cast<const sockaddr_in6&>(storage);
  const bool mapped = IN6_IS_ADDR_V4MAPPED(&ipv6.sin6_addr);
  return {
      .host = mapped ? print_ip(AF_INET, &ipv6.sin6_addr.s6_addr32[3]) : print_ip(AF_INET6, &ipv6.sin6_addr),
      .port = ntohs(ipv6.sin6_port)};
}

SystemResult<Socket> Socket::open(const Endpoint& endpoint) {
  Socket socket(::socket(endpoint.storage.ss_family, SOCK_STREAM | kFlags, 0));
  if (socket.fd_ < 0) return last_error();
  // Accepted sockets inherit this from the listener.
  socket.set_option(IPPROTO_TCP, TCP_NODELAY, 1);
  return socket;
}

SystemResult<Socket> Socket::listen(Endpoint endpoint) {
  Socket socket = WEIR_TRY(open(endpoint));
  socket.set_option(SOL_SOCKET, SO_REUSEADDR, 1);
  if (endpoint.storage.ss_family == AF_INET6) socket.set_option(IPPROTO_IPV6, IPV6_V6ONLY, 0);
  if (::bind(socket.fd_, endpoint.get(), endpoint.size) < 0) return last_error();
  if (::listen(socket.fd_, SOMAXCONN) < 0) return last_error();
  return socket;
}

SystemResult<Socket> Socket::connect(Endpoint endpoint) {
  Socket socket = WEIR_TRY(open(endpoint));
  if (::connect(socket.fd_, endpoint.get(), endpoint.size) < 0 && errno != EINPROGRESS) return last_error();
  return socket;
}

Socket::~Socket() {
  if (fd_ >= 0) ::close(fd_);
}

Address Socket::local_address() const {
  Endpoint endpoint;
  ::getsockname(fd_, endpoint.get(), &endpoint.size);
  return endpoint.address();
}

std::error_code Socket::connect_error() const {
  int error = 0;
  socklen_t size = sizeof(error);
  ::getsockopt(fd_, SOL_SOCKET, SO_ERROR, &error, &size);
  return {error, std::generic_category()};
}

SystemResult<std::pair<Socket, Address>> Socket::accept() const {
  Endpoint peer;
  const int fd = ::accept4(fd_, peer.get(), &peer.size, kFlags);
  if (fd < 0) return last_error();
  return std::pair(Socket(fd), peer.address());
}

SystemResult<std::size_t> Socket::read(std::span<char> buffer) const {
  const ssize_t count = ::recv(fd_, buffer.data(), buffer.size(), 0);
  if (count < 0) return last_error();
  return count;
}

SystemResult<std::size_t> Socket::write(std::string_view bytes) const {
  const ssize_t count = ::send(fd_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
  if (count < 0) return last_error();
  return count;
}

void Socket::end_writing() const {
  ::shutdown(fd_, SHUT_WR);
}

bool Socket::is_readable() const {
  pollfd request{.fd = fd_, .events = POLLIN};
  return ::poll(&request, 1, 0) != 0;
}

void Socket::set_option(int level, int name, int value) const {
  ::setsockopt(fd_, level, name, &value, sizeof(value));
}

}  // namespace weir::net
