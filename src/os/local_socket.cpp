#include "os/local_socket.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <array>

namespace weir::os {
namespace {

constexpr int kSocketFlags = SOCK_CLOEXEC | SOCK_NONBLOCK;

struct Endpoint {
  Fd socket;
  sockaddr_un address;

  const sockaddr* generic_address() const { return reinterpret_cast<const sockaddr*>(&address); }
};

Result<Endpoint> endpoint_for(const Fd& directory, std::string_view name) {
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::string path = fmt::format("/proc/self/fd/{}/{}", directory.get(), name);
  ensure(path.size() < sizeof address.sun_path, "a socket's name is short");
  path.copy(address.sun_path, path.size());

  Fd socket(::socket(AF_UNIX, SOCK_STREAM | kSocketFlags, 0));
  if (!socket) return fail_errno("create the socket", name);
  return Endpoint{.socket = std::move(socket), .address = address};
}

}  // namespace

Result<Fd> listen_at(const Fd& directory, std::string_view name) {
  Endpoint endpoint = WEIR_TRY(endpoint_for(directory, name));
  if (::bind(endpoint.socket.get(), endpoint.generic_address(), sizeof endpoint.address) < 0 ||
      ::listen(endpoint.socket.get(), SOMAXCONN) < 0) {
    return fail_errno("listen on the socket", name);
  }
  return std::move(endpoint.socket);
}

Result<std::optional<Fd>> connect_at(const Fd& directory, std::string_view name) {
  Endpoint endpoint = WEIR_TRY(endpoint_for(directory, name));
  if (::connect(endpoint.socket.get(), endpoint.generic_address(), sizeof endpoint.address) == 0) {
    return std::move(endpoint.socket);
  }
  if (errno == ECONNREFUSED || errno == ENOENT) return std::nullopt;
  return fail_errno("connect to the socket", name);
}

Fd accept_from(const Fd& listener) {
  return Fd(::accept4(listener.get(), nullptr, nullptr, kSocketFlags));
}

void send_byte(const Fd& socket, char byte) {
  ::send(socket.get(), &byte, 1, MSG_NOSIGNAL);
}

Received receive_bytes(const Fd& socket) {
  Received received;
  std::array<char, 512> buffer{};
  while (true) {
    const ssize_t count = ::recv(socket.get(), buffer.data(), buffer.size(), 0);
    if (count <= 0) {
      received.peer_is_gone = count == 0 || errno == ECONNRESET;
      return received;
    }
    received.bytes.append(buffer.data(), count);
  }
}

}  // namespace weir::os
