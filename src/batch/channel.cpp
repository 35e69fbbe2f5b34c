#include "batch/channel.hpp"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "auth/crypto.hpp"
#include "model/text.hpp"

namespace weir::batch {
namespace {

constexpr std::size_t kNonceBytes = 16;
constexpr std::size_t kLengthDigits = 10;
constexpr std::size_t kLargestGreeting = 1 << 10;
constexpr std::size_t kLargestMessage = 64 << 20;
constexpr int kSecondsToGreet = 30;

struct Endpoint {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;

  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&storage); }
};

Result<Endpoint> endpoint_of(const std::string& host, int port) {
  Endpoint endpoint;
  auto* four = reinterpret_cast<sockaddr_in*>(&endpoint.storage);
  auto* six = reinterpret_cast<sockaddr_in6*>(&endpoint.storage);
  const bool is_six = host.contains(':');
  endpoint.storage.ss_family = is_six ? AF_INET6 : AF_INET;
  (is_six ? six->sin6_port : four->sin_port) = htons(static_cast<std::uint16_t>(port));
  if (::inet_pton(endpoint.storage.ss_family, host.c_str(),
                  is_six ? static_cast<void*>(&six->sin6_addr) : &four->sin_addr) != 1)
    return fail(ErrorCode::Invalid, "{} is not an IP address", in_quotes(host));
  return endpoint;
}

Result<os::Fd> socket_for(const Endpoint& endpoint) {
  os::Fd socket(::socket(endpoint.storage.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!socket) return os::fail_errno("open", "a socket");
  return socket;
}

void turn_on(const os::Fd& socket, int level, int option) {
  const int on = 1;
  ::setsockopt(socket.get(), level, option, &on, sizeof on);
}

/// 0 for none.
void set_timeout(const os::Fd& socket, int seconds) {
  const timeval timeout{.tv_sec = seconds};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO})
    ::setsockopt(socket.get(), SOL_SOCKET, option, &timeout, sizeof timeout);
}

}  // namespace

Result<os::Fd> listen_as(const Peer& peer) {
  const Endpoint own = WEIR_TRY(endpoint_of(peer.host, peer.port));
  os::Fd socket = WEIR_TRY(socket_for(own));
  turn_on(socket, SOL_SOCKET, SO_REUSEADDR);
  if (::bind(socket.get(), own.get(), own.size) < 0) {
    // Behind a translator, a node does not have the address at which others reach it.
    const bool is_translated = errno == EADDRNOTAVAIL;
    const Endpoint any = endpoint_of(peer.host.contains(':') ? "::" : "0.0.0.0", peer.port).value();
    if (!is_translated || ::bind(socket.get(), any.get(), any.size) < 0)
      return os::fail_errno("listen for srun on", fmt::format("{}:{}", peer.host, peer.port));
  }
  if (::listen(socket.get(), SOMAXCONN) < 0) return os::fail_errno("listen for", "srun");
  return socket;
}

Result<Channel> Channel::connect(const Peer& peer, const auth::Sealer& key) {
  const Endpoint endpoint = WEIR_TRY(endpoint_of(peer.host, peer.port));
  Channel channel(WEIR_TRY(socket_for(endpoint)), key);
  const std::string where = fmt::format("node {} at {}:{}", peer.name, peer.host, peer.port);
  set_timeout(channel.socket_, kSecondsToGreet);
  if (::connect(channel.descriptor(), endpoint.get(), endpoint.size) < 0)
    return os::fail_errno("reach", where);
  if (Result<> greeted = channel.shake_hands(true); !greeted)
    return within(where, std::move(greeted).error());
  return channel;
}

Result<Channel> Channel::accept(os::Fd socket, const auth::Sealer& key) {
  Channel channel(std::move(socket), key);
  set_timeout(channel.socket_, kSecondsToGreet);
  WEIR_TRY(channel.shake_hands(false));
  return channel;
}

Result<> Channel::shake_hands(bool is_caller) {
  turn_on(socket_, IPPROTO_TCP, TCP_NODELAY);
  turn_on(socket_, SOL_SOCKET, SO_KEEPALIVE);
  const std::string own = auth::random_bytes(kNonceBytes);
  WEIR_TRY(write(own));
  const std::string peers = WEIR_TRY(read(kNonceBytes));
  own_mark_ = (is_caller ? "caller" : "called") + own + peers;
  peers_mark_ = (is_caller ? "called" : "caller") + peers + own;
  // An empty message each way shows who has the key, before anything large is read.
  WEIR_TRY(send(Kind::Output));
  WEIR_TRY(receive(kLargestGreeting));
  set_timeout(socket_, 0);
  return {};
}

Result<> Channel::send(Kind kind, std::string_view body) {
  const std::string sealed =
      key_->seal(fmt::format("{}{};{}{}", own_mark_, ++sent_, std::to_underlying(kind), body));
  return write(fmt::format("{:0{}}{}", sealed.size(), kLengthDigits, sealed));
}

Result<Channel::Message> Channel::receive() {
  return receive(kLargestMessage);
}

Result<Channel::Message> Channel::receive(std::size_t largest) {
  const Failure foreign = fail(ErrorCode::Invalid, "what answers there is not of this job");
  const std::optional<std::int64_t> size = parse_integer(WEIR_TRY(read(kLengthDigits)));
  if (!size || *size < 0 || std::cmp_greater(*size, largest)) return foreign;
  const Result<std::string> plain = key_->open(WEIR_TRY(read(*size)));
  const std::string start = fmt::format("{}{};", peers_mark_, ++received_);
  if (!plain || !plain->starts_with(start) || plain->size() == start.size()) return foreign;
  return Message{.kind = static_cast<Kind>((*plain)[start.size()]), .body = plain->substr(start.size() + 1)};
}

Result<> Channel::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count =
        os::uninterrupted([&] { return ::send(descriptor(), bytes.data(), bytes.size(), MSG_NOSIGNAL); });
    if (count < 0) return os::fail_errno("write to", "the connection");
    bytes.remove_prefix(count);
  }
  return {};
}

Result<std::string> Channel::read(std::size_t size) const {
  std::string bytes(size, '\0');
  for (std::size_t have = 0; have < size;) {
    const ssize_t count =
        os::uninterrupted([&] { return ::recv(descriptor(), &bytes[have], size - have, 0); });
    if (count < 0) return os::fail_errno("read from", "the connection");
    if (count == 0) return fail(ErrorCode::Unavailable, "the connection has ended");
    have += count;
  }
  return bytes;
}

}  // namespace weir::batch
