#include "net/fixtures.hpp"

#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>

#include <gtest/gtest.h>

namespace weir::net {
namespace {

constexpr std::chrono::seconds kVeryLong{30};

Time now() {
  return std::chrono::floor<Duration>(std::chrono::system_clock::now());
}

sockaddr_in loopback(std::uint16_t port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr{htonl(INADDR_LOOPBACK)}};
}

}  // namespace

void run_until(EventLoop& loop, const std::function<bool()>& done) {
  const Time deadline = now() + kVeryLong;
  while (!done()) {
    ASSERT_LT(now(), deadline) << "the condition never held";
    const Subscription slice = loop.after(1ms, [&] { loop.stop(); });
    loop.run();
  }
}

auth::Identity new_ca() {
  return auth::create_ca(now()).value();
}

const auth::Identity& test_ca() {
  static const auth::Identity kCa = new_ca();
  return kCa;
}

Trust pinned() {
  return {.pin = auth::fingerprint(test_ca().chain).value()};
}

ServerOptions server_options(const std::vector<std::string>& names, const auth::Identity& ca) {
  const auth::Identity identity = auth::issue_server_identity(ca, names, now()).value();
  return {
      .listen{.host = "127.0.0.1"}, .certificate_chain = identity.chain, .private_key = identity.private_key};
}

Url url_of(const HttpServer& server, bool tls) {
  return {.tls = tls, .address = server.address()};
}

void echo(Request request, Responder responder) {
  responder.respond({.body = std::move(request.body)});
}

TestServer::TestServer(HttpServer::Handler handler, const ServerOptions& options)
    : server_(HttpServer::listen(loop_, options, std::move(handler)).value()),
      thread_([this] { loop_.run(); }) {}

TestServer::~TestServer() {
  loop_.stop();
}

RawSocket::RawSocket() : RawSocket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {}

RawSocket::RawSocket(int fd) : fd_(fd) {
  const timeval limit{.tv_sec = kVeryLong.count()};
  EXPECT_EQ(::setsockopt(fd_, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit)), 0);
}

RawSocket RawSocket::connected_to(std::uint16_t port) {
  RawSocket socket;
  socket.connect(port);
  return socket;
}

RawSocket RawSocket::listening() {
  RawSocket socket;
  socket.bind();
  EXPECT_EQ(::listen(socket.fd_, SOMAXCONN), 0);
  return socket;
}

void RawSocket::bind() const {
  const sockaddr_in address = loopback(0);
  EXPECT_EQ(::bind(fd_, reinterpret_cast<const sockaddr*>(&address), sizeof(address)), 0);
}

void RawSocket::connect(std::uint16_t port) const {
  const sockaddr_in address = loopback(port);
  EXPECT_EQ(::connect(fd_, reinterpret_cast<const sockaddr*>(&address), sizeof(address)), 0);
}

RawSocket RawSocket::accept() const {
  return RawSocket(::accept4(fd_, nullptr, nullptr, SOCK_CLOEXEC));
}

Url RawSocket::url() const {
  sockaddr_in address{};
  socklen_t size = sizeof(address);
  ::getsockname(fd_, reinterpret_cast<sockaddr*>(&address), &size);
  return {.address{.host = "127.0.0.1", .port = ntohs(address.sin_port)}};
}

void RawSocket::write(std::string_view bytes) const {
  EXPECT_EQ(::send(fd_, bytes.data(), bytes.size(), MSG_NOSIGNAL), std::ssize(bytes));
}

std::string RawSocket::read_through(std::string_view marker) const {
  std::string text;
  for (char byte = 0; !text.ends_with(marker) && ::recv(fd_, &byte, 1, 0) == 1;) text += byte;
  return text;
}

std::string RawSocket::read_to_end() const {
  std::string text;
  std::array<char, 4096> buffer{};
  ssize_t count = 0;
  while ((count = ::recv(fd_, buffer.data(), buffer.size(), 0)) > 0) text.append(buffer.data(), count);
  EXPECT_EQ(count, 0) << "the stream was reset, or never ended";
  return text;
}

void RawSocket::close() {
  if (fd_ >= 0) ::close(std::exchange(fd_, -1));
}

}  // namespace weir::net
