#include "cli/forwarding.hpp"

#include <unistd.h>

#include <list>
#include <thread>

#include "agent/conduit.hpp"
#include "cli/stdio.hpp"
#include "cli/terminal.hpp"
#include "model/text.hpp"
#include "os/local_socket.hpp"
#include "os/loopback.hpp"
#include "os/process.hpp"
#include "protocol/session.hpp"

namespace weir::cli {
namespace {

constexpr Duration kReattachPause = 200ms;

struct Listener {
  os::Fd socket;
  PortPair ports;
};

/// On ::1 too where there is one, since "localhost" may mean either.
Result<> listen(PortPair ports, std::vector<Listener>& listeners) {
  Result<os::Fd> socket = os::listen_on(os::Loopback::V4, ports.local);
  if (!socket) {
    return fail(socket.error().code, "{0}; choose another, as in {1}:{2}, or :{2} for any",
                socket.error().message, ports.local == 8080 ? 8081 : 8080, ports.remote);
  }
  ports.local = os::port_of(*socket);
  listeners.push_back({.socket = *std::move(socket), .ports = ports});
  socket = os::listen_on(os::Loopback::V6, ports.local);
  if (socket) listeners.push_back({.socket = *std::move(socket), .ports = ports});
  return {};
}

/// Serves the listeners for as long as one attachment lasts.
class Forwarder {
 public:
  Forwarder(net::EventLoop& loop, Attachment& attachment) : loop_(loop), attachment_(attachment) {}

  /// Succeeds if the attempt has ended.
  Result<> run(const std::vector<Listener>& listeners) {
    std::vector<net::Subscription> accepting;
    for (const Listener& listener : listeners)
      accepting.push_back(loop_.on_readable(listener.socket.get(), [&] { accept(listener); }));
    const auto watcher = WEIR_TRY(attachment_.open({}));
    watcher->watch([&] { print_notices(*watcher); });
    loop_.run();
    return watcher->failure() ? Failure(*watcher->failure()) : Result<>();
  }

 private:
  void accept(const Listener& listener) {
    os::Fd socket = os::accept_from(listener.socket);
    if (!socket) return;
    auto stream = attachment_.open({.port = listener.ports.remote});
    if (!stream) return complain(stream.error());
    const auto conduit = conduits_.emplace(conduits_.end());
    conduit->emplace(loop_, *std::move(stream), std::move(socket),
                     [this, conduit](const protocol::Stream& ended) {
                       if (ended.has_opened()) {
                         last_complaint_.clear();
                       } else if (ended.failure()) {
                         complain(*ended.failure());
                       }
                       conduits_.erase(conduit);
                     });
  }

  /// A browser tries again and again.
  void complain(const Error& error) {
    if (std::exchange(last_complaint_, error.message) != error.message) notify(error.message);
  }

  void print_notices(protocol::Stream& watcher) {
    while (const auto packet = protocol::leading_packet(watcher.input()).value_or(std::nullopt)) {
      if (packet->kind == protocol::Packet::Kind::Notice) notify(packet->payload);
      watcher.consume(packet->size());
    }
    if (watcher.is_at_end() || watcher.is_closed()) loop_.stop();
  }

  net::EventLoop& loop_;
  Attachment& attachment_;
  std::list<std::optional<agent::Conduit>> conduits_;
  std::string last_complaint_;
};

}  // namespace

Result<PortPair> parse_port_pair(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, ':');
  const auto local = parts.front().empty() ? 0 : parse_integer(parts.front());
  const auto remote = parse_integer(parts.back());
  if (parts.size() > 2 || local < 0 || local > os::kHighestPort || remote < 1 || remote > os::kHighestPort)
    return fail(ErrorCode::Invalid, "{} is not a port; write 8888, or 9000:8888 for another local one",
                in_quotes(text));
  return PortPair{.local = static_cast<int>(*local), .remote = static_cast<int>(*remote)};
}

Checked<> forward_ports(Client& client, const Place& place, const std::vector<PortPair>& ports) {
  os::raise_open_files_limit();
  std::vector<Listener> listeners;
  for (const PortPair& pair : ports) WEIR_TRY(listen(pair, listeners));

  net::EventLoop loop;
  auto attachment = WEIR_TRY(Attachment::await(client, loop, place));
  for (int last = 0; const Listener& listener : listeners) {
    if (std::exchange(last, listener.ports.local) == listener.ports.local) continue;
    WEIR_TRY(print_line(fmt::format("127.0.0.1:{} leads to port {} of job {}", listener.ports.local,
                                    listener.ports.remote, place.job)));
  }
  while (true) {
    const Result<> served = Forwarder(loop, *attachment).run(listeners);
    if (!served && served.error().code != ErrorCode::Unavailable) return Failure(served.error());
    attachment.reset();
    std::this_thread::sleep_for(kReattachPause);

    auto next = Attachment::await(client, loop, place);
    if (!next && next.error().error.code != ErrorCode::Conflict) return std::unexpected(next.error());
    if (!next) {
      notify(next.error().error.message);
      return {};
    }
    attachment = *std::move(next);
  }
}

Checked<> forward_stdio(Client& client, const Place& place, int port) {
  net::EventLoop loop;
  const auto attachment = WEIR_TRY(Attachment::await(client, loop, place));
  const auto stream = WEIR_TRY(attachment->open({.port = port}));
  Stdio stdio(loop, WEIR_TRY(os::make_pipe()));

  std::function<void()> pump = [&] {
    if (stream->room() > 0) {
      stdio.read([&](const std::string& input) {
        input.empty() ? stream->end() : stream->write(input);
        pump();
      });
    }
    if (stdio.is_writing()) return;
    if (stream->is_at_end()) return loop.stop();
    if (stream->input().empty()) return;
    stdio.write(STDOUT_FILENO, std::string(stream->input()), [&](const Result<>& written) {
      if (written) return pump();
      stream->close(written.error());
      loop.stop();
    });
    stream->consume(stream->input().size());
  };
  stream->watch([&] { pump(); });
  pump();
  loop.run();
  if (stream->failure()) return std::unexpected(attachment->problem_of(*stream->failure()));
  return {};
}

}  // namespace weir::cli
