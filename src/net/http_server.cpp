#include "net/http_server.hpp"

#include <sys/resource.h>

#include <unordered_set>

#include "net/internal/resolve.hpp"
#include "net/internal/server_session.hpp"
#include "net/internal/socket.hpp"
#include "net/internal/tls_context.hpp"

namespace weir::net {
namespace {

/// How many clients past the cap may be being told so. Any more wait in the kernel's queue.
constexpr std::size_t kMostTurnedAway = 128;
constexpr int kAcceptsPerTurn = 32;
/// When no connection can be taken the listener stays readable, and watching it would spin.
constexpr Duration kAcceptPause = 50ms;

/// Clients must not take the descriptors that the process needs for its own files.
ServerLimits within_open_files(ServerLimits limits) {
  constexpr rlim_t kMostKeptBack = 1024;
  rlimit files{};
  ensure(::getrlimit(RLIMIT_NOFILE, &files) == 0, "the limit on open files can be read");
  const std::size_t spare = files.rlim_cur - std::min(files.rlim_cur / 2, kMostKeptBack);
  limits.most_connections = std::min(limits.most_connections, spare);
  return limits;
}

Result<Socket> open_listener(const Address& address) {
  const auto endpoints = WEIR_TRY(resolve(address));
  auto socket = Socket::listen(endpoints.front());
  if (socket) return *std::move(socket);
  if (socket.error() == std::errc::address_in_use) {
    return fail(ErrorCode::Conflict,
                "the port is in use; stop what is using it, or choose another with --listen");
  }
  if (socket.error() == std::errc::address_not_available) {
    return fail(ErrorCode::Invalid,
                "this machine has no such address; give --listen one of its own, or 0.0.0.0");
  }
  return fail(ErrorCode::Internal, "{}; choose another address with --listen", describe(socket.error()));
}

class ListeningServer final : public HttpServer {
 public:
  ListeningServer(EventLoop& loop, const ServerOptions& options, Socket socket, TlsContext::Shared tls,
                  Handler handler)
      : host_{.loop = loop,
              .limits = within_open_files(options.limits),
              .tls_only = options.tls_only || !options.listen.is_loopback(),
              .handler = std::move(handler),
              .remove = [this](const auto& session) { sessions_.erase(session); }},
        socket_(std::move(socket)),
        address_{.host = options.listen.host, .port = socket_.local_address().port},
        tls_(std::move(tls)) {
    resume();
  }

  const Address& address() const override { return address_; }

  Result<> set_certificate(std::string_view chain, std::string_view private_key) override {
    tls_ = WEIR_TRY(TlsContext::for_server(chain, private_key));
    return {};
  }

 private:
  void resume() {
    waiting_ = host_.loop.on_readable(socket_.fd(), [this] { accept_some(); });
  }

  void pause() {
    waiting_ = host_.loop.after(kAcceptPause, [this] { resume(); });
  }

  void accept_some() {
    for (int count = 0; count < kAcceptsPerTurn; ++count) {
      if (open_connections() >= host_.limits.most_connections + kMostTurnedAway) return pause();
      auto accepted = socket_.accept();
      if (!accepted && accepted.error() == std::errc::resource_unavailable_try_again) return;
      if (!accepted) return pause();
      admit(std::move(accepted->first), std::move(accepted->second));
    }
  }

  void admit(Socket socket, Address peer) {
    using enum ServerSession::Admission;
    const bool has_room =
        open_connections() < host_.limits.most_connections || ServerSession::make_way(host_);
    auto connection = std::make_unique<Connection>(host_.loop, std::move(socket), ticket_);
    connection->allow_tls(tls_);
    sessions_.insert(std::make_shared<ServerSession>(host_, std::move(connection), std::move(peer),
                                                     has_room ? Serve : TurnAway));
  }

  std::size_t open_connections() const { return ticket_.use_count() - 1; }

  ServerSession::Host host_;
  Socket socket_;
  Address address_;
  TlsContext::Shared tls_;
  /// Every connection holds a copy, also after it has become a WebSocket and left the server.
  std::shared_ptr<void> ticket_ = std::make_shared<char>();
  std::unordered_set<std::shared_ptr<ServerSession>> sessions_;
  Subscription waiting_;
};

}  // namespace

Result<std::unique_ptr<HttpServer>> HttpServer::listen(EventLoop& loop, const ServerOptions& options,
                                                       Handler handler) {
  auto tls = WEIR_TRY(TlsContext::for_server(options.certificate_chain, options.private_key));
  auto socket = open_listener(options.listen);
  if (!socket) return within(fmt::format("cannot listen on {}", options.listen.print()), socket.error());
  return std::make_unique<ListeningServer>(loop, options, *std::move(socket), std::move(tls),
                                           std::move(handler));
}

}  // namespace weir::net
