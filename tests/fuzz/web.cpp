// URLs, HTTP and WebSockets.

#include <arpa/inet.h>
#include <sys/socket.h>

#include <array>
#include <list>
#include <span>

#include "auth/certificate.hpp"
#include "net/http_server.hpp"
#include "net/http_text.hpp"
#include "net/internal/websocket_wire.hpp"
#include "os/clock.hpp"
#include "os/fd.hpp"
#include "targets.hpp"

namespace weir::fuzz {
namespace {

template <class T>
bool reads_back(std::string_view input) {
  const Result<T> value = T::parse(input);
  if (value) ensure(T::parse(value->print()) == value, "an address reads as it is printed");
  return value.has_value();
}

bool url(std::string_view input) {
  ensure(net::percent_decode(net::percent_encode(input)) == input, "any bytes survive percent-encoding");
  const Result<net::Query> query = net::Query::parse(input);
  if (query && !query->parameters.empty())
    ensure(net::Query::parse(query->print().substr(1)) == query, "a query reads as it is printed");
  const bool is_address = reads_back<net::Address>(input);
  return reads_back<net::Url>(input) || is_address || (net::parse_path(input) && query);
}

/// Its status and body, if it is whole.
std::optional<std::pair<int, std::string>> read_response(std::string_view bytes, std::size_t piece) {
  net::ResponseReader reader("GET");
  for (std::size_t at = 0; at < bytes.size() && !reader.is_done(); at += piece) {
    if (!reader.feed(bytes.substr(at, piece))) return std::nullopt;
  }
  reader.feed_end();
  if (!reader.is_done()) return std::nullopt;
  return std::pair(reader.head().value().status, reader.take_body());
}

bool http_response(std::string_view input) {
  const auto at_once = read_response(input, input.size());
  const auto in_pieces = read_response(input, 3);
  ensure(!at_once || !in_pieces || at_once == in_pieces, "a response means the same however it arrives");
  return at_once.has_value();
}

bool websocket_frame(std::string_view input) {
  using enum net::Role;
  for (const auto& [sender, receiver] : {std::pair(Client, Server), std::pair(Server, Client)}) {
    const auto header = net::decode_frame_header(receiver, input).value_or(std::nullopt);
    if (!header || input.size() - header->size < header->payload_size) continue;
    std::string payload;
    net::append_payload(payload, *header, input);
    const std::string frame = net::encode_frame(sender, header->opcode, payload);
    std::string again;
    net::append_payload(again, net::decode_frame_header(receiver, frame).value().value(), frame);
    ensure(again == payload, "a frame reads as it is written");
    return true;
  }
  return false;
}

/// A real server on loopback, which echoes bodies and messages.
class EchoServer {
 public:
  EchoServer() {
    const auth::Identity identity = auth::create_ca(os::now()).value();
    const net::ServerOptions options{.listen{.host = "127.0.0.1"},
                                     .certificate_chain = identity.chain,
                                     .private_key = identity.private_key,
                                     .limits{.largest_header = 512, .largest_body = 256}};
    server_ = net::HttpServer::listen(loop_, options, std::bind_front(&EchoServer::handle, this)).value();
  }

  /// All that it says to a client that sends these parts, one after another.
  std::string answer_to(std::span<const std::string_view> parts) {
    os::Fd client = connect();
    std::string answer;
    for (const std::string_view part : parts) {
      ::send(client.get(), part.data(), part.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
      answer += hear_out(client);
    }
    client = os::Fd();
    turn();
    sockets_.clear();
    return answer;
  }

 private:
  void handle(net::Request request, net::Responder responder) {
    if (!request.wants_websocket) return responder.respond({.body = std::move(request.body)});
    responder.accept_websocket({.largest_frame = 256}, [this](std::unique_ptr<net::WebSocket> opened) {
      net::WebSocket& socket = *sockets_.emplace_back(std::move(opened));
      socket.start(
          {.on_message = [&socket](const std::string& payload, bool binary) { socket.send(payload, binary); },
           .on_close = [](const std::string& /*reason*/) {}});
    });
  }

  os::Fd connect() const {
    os::Fd client(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    // Closing then resets it, which frees its port at once.
    const linger abruptly{.l_onoff = 1, .l_linger = 0};
    ::setsockopt(client.get(), SOL_SOCKET, SO_LINGER, &abruptly, sizeof(abruptly));
    const sockaddr_in address{
        .sin_family = AF_INET, .sin_port = htons(server_->address().port), .sin_addr{htonl(INADDR_LOOPBACK)}};
    ensure(::connect(client.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) == 0,
           "the server takes a connection");
    return client;
  }

  std::string hear_out(const os::Fd& client) {
    // More than it takes to accept, read, handle and write.
    constexpr int kQuietTurns = 6;
    std::string heard;
    std::array<char, 4096> buffer;
    for (int quiet = 0; quiet < kQuietTurns; ++quiet) {
      turn();
      const ssize_t count = ::recv(client.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
      if (count <= 0) continue;
      heard.append(buffer.data(), count);
      quiet = 0;
    }
    return heard;
  }

  void turn() {
    const net::Subscription end = loop_.after(0ms, [this] { loop_.stop(); });
    loop_.run();
  }

  net::EventLoop loop_;
  std::unique_ptr<net::HttpServer> server_;
  std::list<std::unique_ptr<net::WebSocket>> sockets_;
};

bool http_server(std::string_view input) {
  static EchoServer server;
  const std::string answer = server.answer_to(parts_of(input));
  return answer.contains("HTTP/1.1 200") || answer.starts_with("HTTP/1.1 101");
}

}  // namespace

Targets web_targets() {
  return {{"url", url},
          {"http_response", http_response},
          {"websocket_frame", websocket_frame},
          {"http_server", http_server}};
}

}  // namespace weir::fuzz
