#include "os/local_socket.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cstring>
#include <span>

namespace weir::os {
namespace {

constexpr int kSocketFlags = SOCK_CLOEXEC | SOCK_NONBLOCK;
constexpr std::size_t kMostDescriptors = 4;

struct alignas(cmsghdr) Control {
  std::array<char, CMSG_SPACE(kMostDescriptors * sizeof(int))> bytes{};
};

int type_of(Framing framing) {
  return (framing == Framing::Bytes ? SOCK_STREAM : SOCK_SEQPACKET) | kSocketFlags;
}

/// Adds one read's worth to `received`, and returns whether there was any.
bool receive_into(Received& received, const Fd& socket, std::span<char> buffer) {
  iovec data{.iov_base = buffer.data(), .iov_len = buffer.size()};
  Control control;
  msghdr header{.msg_iov = &data, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control};
  const ssize_t count = ::recvmsg(socket.get(), &header, MSG_CMSG_CLOEXEC | MSG_DONTWAIT);
  received.peer_is_gone = count == 0 || (count < 0 && errno == ECONNRESET);
  if (count < 0) return false;

  received.bytes.append(buffer.data(), count);
  if (const cmsghdr* rights = CMSG_FIRSTHDR(&header); rights != nullptr && rights->cmsg_type == SCM_RIGHTS) {
    for (std::size_t offset = 0; CMSG_LEN(offset) < rights->cmsg_len; offset += sizeof(int)) {
      int descriptor = 0;
      std::memcpy(&descriptor, CMSG_DATA(rights) + offset, sizeof descriptor);
      received.descriptors.emplace_back(descriptor);
    }
  }
  return count > 0;
}

struct Endpoint {
  Fd socket;
  sockaddr_un address;

  const sockaddr* generic_address() const { return reinterpret_cast<const sockaddr*>(&address); }
};

Result<Endpoint> endpoint_for(const Fd& directory, std::string_view name, Framing framing) {
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::string path = fmt::format("/proc/self/fd/{}/{}", directory.get(), name);
  ensure(path.size() < sizeof address.sun_path, "a socket's name is short");
  path.copy(address.sun_path, path.size());

  Fd socket(::socket(AF_UNIX, type_of(framing), 0));
  if (!socket) return fail_errno("create the socket", name);
  return Endpoint{.socket = std::move(socket), .address = address};
}

}  // namespace

Result<std::pair<Fd, Fd>> make_socket_pair(Framing framing) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, type_of(framing), 0, ends.data()) < 0) return fail_errno("create", "a socket");
  return std::pair(Fd(ends[0]), Fd(ends[1]));
}

Result<Fd> listen_at(const Fd& directory, std::string_view name, Framing framing) {
  Endpoint endpoint = WEIR_TRY(endpoint_for(directory, name, framing));
  if (::bind(endpoint.socket.get(), endpoint.generic_address(), sizeof endpoint.address) < 0 ||
      ::listen(endpoint.socket.get(), SOMAXCONN) < 0) {
    return fail_errno("listen on the socket", name);
  }
  return std::move(endpoint.socket);
}

Result<std::optional<Fd>> connect_at(const Fd& directory, std::string_view name, Framing framing) {
  Endpoint endpoint = WEIR_TRY(endpoint_for(directory, name, framing));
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

Result<> send_message(const Fd& socket, std::string_view message, const std::vector<int>& descriptors) {
  ensure(descriptors.size() <= kMostDescriptors, "a message has few descriptors");
  iovec data{.iov_base = const_cast<char*>(message.data()), .iov_len = message.size()};
  Control control;
  msghdr header{.msg_iov = &data, .msg_iovlen = 1};
  if (const std::size_t size = descriptors.size() * sizeof(int); size > 0) {
    header.msg_control = &control;
    header.msg_controllen = CMSG_SPACE(size);
    auto* rights = reinterpret_cast<cmsghdr*>(&control);
    rights->cmsg_len = CMSG_LEN(size);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(rights), descriptors.data(), size);
  }
  if (::sendmsg(socket.get(), &header, MSG_NOSIGNAL | MSG_DONTWAIT) < 0)
    return fail_errno("send", "a message to another process");
  return {};
}

Received receive_bytes(const Fd& socket) {
  Received received;
  std::array<char, 512> buffer{};
  while (receive_into(received, socket, buffer)) {
  }
  return received;
}

Received receive_message(const Fd& socket) {
  const auto next_size = [&] {
    return ::recv(socket.get(), nullptr, 0, MSG_PEEK | MSG_TRUNC | MSG_DONTWAIT);
  };
  ssize_t size = next_size();
  // A peer that left something unread causes this once, ahead of what it had sent.
  if (size < 0 && errno == ECONNRESET) size = next_size();
  Received received;
  if (size < 0) return received;
  std::string buffer(size, '\0');
  receive_into(received, socket, buffer);
  return received;
}

std::optional<int> peer_of(const Fd& socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (::getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0 || peer.pid == 0)
    return std::nullopt;
  return peer.pid;
}

bool is_stream_socket(const Fd& descriptor) {
  int type = 0;
  socklen_t size = sizeof type;
  return ::getsockopt(descriptor.get(), SOL_SOCKET, SO_TYPE, &type, &size) == 0 && type == SOCK_STREAM;
}

}  // namespace weir::os
