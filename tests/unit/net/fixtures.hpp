#pragma once

#include <functional>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "auth/certificate.hpp"
#include "net/client.hpp"
#include "net/event_loop.hpp"
#include "net/http_server.hpp"

namespace weir::net {

/// Runs the loop until `done`, and fails the test if that takes very long.
void run_until(EventLoop& loop, const std::function<bool()>& done);

auth::Identity new_ca();
/// The CA of test servers, and trust in it.
const auth::Identity& test_ca();
Trust pinned();

/// For any free port on loopback.
ServerOptions server_options(const std::vector<std::string>& names = {"127.0.0.1", "localhost"},
                             const auth::Identity& ca = test_ca());

Url url_of(const HttpServer& server, bool tls);

/// Answers with the request's body.
void echo(Request request, Responder responder);

/// A server on a thread of its own.
class TestServer {
 public:
  explicit TestServer(HttpServer::Handler handler = echo, const ServerOptions& options = server_options());
  ~TestServer();

  std::uint16_t port() const { return server_->address().port; }
  Url http() const { return url_of(*server_, false); }
  Url https() const { return url_of(*server_, true); }

 private:
  EventLoop loop_;
  std::unique_ptr<HttpServer> server_;
  std::jthread thread_;
};

/// A blocking socket on loopback, for saying exactly what goes on the wire.
class RawSocket {
 public:
  RawSocket();
  static RawSocket connected_to(std::uint16_t port);
  static RawSocket listening();
  RawSocket(RawSocket&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  ~RawSocket() { close(); }

  /// Takes a free port, on which connections are refused until it listens.
  void bind() const;
  void connect(std::uint16_t port) const;
  RawSocket accept() const;
  Url url() const;

  void write(std::string_view bytes) const;
  /// Up to and including `marker`, or else to the end of the stream.
  std::string read_through(std::string_view marker) const;
  std::string read_head() const { return read_through("\r\n\r\n"); }
  std::string read_to_end() const;
  void close();

 private:
  explicit RawSocket(int fd);

  int fd_;
};

}  // namespace weir::net
