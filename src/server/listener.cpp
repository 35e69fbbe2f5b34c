#include "server/listener.hpp"

#include "os/log.hpp"

namespace weir::server {

net::Url local_url(net::Address address) {
  const bool tls = !address.is_loopback();
  if (address.is_wildcard()) address.host = address.host.contains(':') ? "::1" : "127.0.0.1";
  return {.tls = tls, .address = std::move(address)};
}

Result<std::unique_ptr<Listener>> Listener::open(net::EventLoop& loop, Certifier& certifier,
                                                 const net::Address& address,
                                                 net::HttpServer::Handler handler) {
  const auth::Identity identity = certifier.identity();
  const net::ServerOptions options{
      .listen = address, .certificate_chain = identity.chain, .private_key = identity.private_key};
  return std::make_unique<Listener>(loop, certifier,
                                    WEIR_TRY(net::HttpServer::listen(loop, options, std::move(handler))));
}

Listener::Listener(net::EventLoop& loop, Certifier& certifier, std::shared_ptr<net::HttpServer> http)
    : certifier_(certifier), http_(std::move(http)) {
  certifier_.watch([&loop, weak = std::weak_ptr(http_)](auth::Identity identity) {
    loop.post([weak, identity = std::move(identity)] {
      const auto server = weak.lock();
      const Result<> set =
          server ? server->set_certificate(identity.chain, identity.private_key) : Result<>();
      if (!set) os::log_warning("keeping the old certificate: {}", set.error().message);
    });
  });
}

}  // namespace weir::server
