#pragma once

#include "net/http_server.hpp"
#include "server/certifier.hpp"

namespace weir::server {

/// How a program on this machine reaches a server that listens on `address`.
net::Url local_url(net::Address address);

/// An HTTP server whose certificate follows the certifier's. As `net::HttpServer`, it is for the loop's
/// thread.
class Listener {
 public:
  static Result<std::unique_ptr<Listener>> open(net::EventLoop& loop, Certifier& certifier,
                                                const net::Address& address,
                                                net::HttpServer::Handler handler);
  Listener(net::EventLoop& loop, Certifier& certifier, std::shared_ptr<net::HttpServer> http);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener() { certifier_.watch({}); }

  const net::Address& address() const { return http_->address(); }

 private:
  Certifier& certifier_;
  std::shared_ptr<net::HttpServer> http_;
};

}  // namespace weir::server
