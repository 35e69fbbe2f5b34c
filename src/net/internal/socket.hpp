#pragma once

#include <sys/socket.h>

#include <expected>
#include <span>
#include <string_view>
#include <system_error>
#include <utility>

#include "net/url.hpp"

namespace weir::net {

template <class T>
using SystemResult = std::expected<T, std::error_code>;

/// "connection refused", to end a message with.
std::string describe(std::error_code error);

/// An IP address and port, as the kernel takes them.
struct Endpoint {
  sockaddr_storage storage{};
  socklen_t size = sizeof(storage);

  sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage); }
  Address address() const;
};

/// A TCP socket that never blocks, is closed on exec, sends without delay and raises no SIGPIPE.
class Socket {
 public:
  static SystemResult<Socket> listen(Endpoint endpoint);
  /// Starts connecting. Once the socket is writable, connect_error() tells how that went.
  static SystemResult<Socket> connect(Endpoint endpoint);

  Socket() = default;
  Socket(Socket&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Socket& operator=(Socket other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Socket();

  int fd() const { return fd_; }
  Address local_address() const;
  std::error_code connect_error() const;

  SystemResult<std::pair<Socket, Address>> accept() const;
  /// Reads 0 bytes at the end of the stream.
  SystemResult<std::size_t> read(std::span<char> buffer) const;
  SystemResult<std::size_t> write(std::string_view bytes) const;
  void end_writing() const;
  /// Whether there is data, an error or the end of the stream to read.
  bool is_readable() const;

 private:
  explicit Socket(int fd) : fd_(fd) {}
  static SystemResult<Socket> open(const Endpoint& endpoint);
  void set_option(int level, int name, int value) const;

  int fd_ = -1;
};

}  // namespace weir::net
