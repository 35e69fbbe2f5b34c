#include "agent/uplink.hpp"

#include "manifest/codec.hpp"
#include "model/api_types.hpp"
#include "os/log.hpp"
#include "protocol/wire.hpp"

namespace weir::agent {
namespace {

/// Each pause is drawn from the upper half of a span that doubles between these.
constexpr Duration kFirstPause = 100ms;
constexpr Duration kLongestPause = 2s;
constexpr Duration kConfirmTimeout = 60s;
/// With a server that is silent, when another may have taken over.
constexpr Duration kPatienceWithStandby = 8s;

message::Refused refusal_from(const net::ClientError& error) {
  if (!error.response) {
    return {.reason = error.message, .retry = error.kind != net::ClientError::Kind::Untrusted};
  }
  const auto body = manifest::from_json<ErrorBody>(error.response->body);
  const bool is_explained = body && !body->error.message.empty();
  return {.reason = is_explained ? "the server refused this node: " + body->error.message : error.message,
          .retry = error.response->status != 401 && error.response->status != 403};
}

}  // namespace

Uplink::Uplink(net::EventLoop& loop, const ServerAccess& server, Relay& relay, Handlers handlers)
    : loop_(loop),
      urls_(server.urls),
      options_{.trust = server.trust,
               .target = std::string(protocol::kPath),
               .headers = server.headers,
               .websocket = {.largest_frame = protocol::kLargestFrame,
                             .largest_backlog = protocol::kLargestBacklog}},
      relay_(relay),
      handlers_(std::move(handlers)) {
  options_.headers.add(std::string(protocol::kStreamsHeader), "1");
  if (urls_.size() > 1) options_.timeout = options_.websocket.dead_after = kPatienceWithStandby;
}

void Uplink::dial() {
  options_.url = urls_.front();
  pending_ = net::dial_websocket(loop_, options_, [this](auto dialled) { on_dialled(std::move(dialled)); });
}

void Uplink::send(const message::FromAgent& message) {
  if (!socket_) return;
  const protocol::Frame frame = protocol::encode(message);
  socket_->send(frame.payload, frame.binary);
}

void Uplink::confirm() {
  pending_.cancel();
  is_confirmed_ = true;
  failures_ = 0;
  last_complaints_.clear();
  os::log_info("connected to {}", options_.url.print());
}

void Uplink::hang_up(const std::string& reason) {
  if (streams_) streams_->lose({.code = ErrorCode::Unavailable, .message = reason});
  streams_.reset();
  socket_.reset();
  is_confirmed_ = false;
  if (std::exchange(last_complaints_[options_.url.print()], reason) != reason)
    os::log_warning("{}; trying again", reason);
  std::ranges::rotate(urls_, urls_.begin() + 1);
  const Duration span = backoff(++failures_, kFirstPause, kLongestPause) / std::ssize(urls_);
  const Duration pause(std::uniform_int_distribution(span.count() / 2, span.count())(jitter_));
  pending_ = loop_.after(pause, [this] { dial(); });
}

void Uplink::on_dialled(net::ClientResult<std::unique_ptr<net::WebSocket>> dialled) {
  if (!dialled) {
    message::Refused refusal = refusal_from(dialled.error());
    // One server's wrong certificate says nothing of the others.
    refusal.retry |= urls_.size() > 1 && !dialled.error().response;
    return handlers_.on_message(std::move(refusal));
  }

  socket_ = *std::move(dialled);
  streams_.emplace([this](std::string_view frame) { socket_->send(frame, /*binary=*/true); },
                   std::bind_front(&Uplink::on_stream, this));
  socket_->start({
      .on_message = [this](std::string payload, bool binary) { on_frame(std::move(payload), binary); },
      .on_close = [this](const std::string& reason) { lose("lost the connection to the server: " + reason); },
  });
  pending_ =
      loop_.after(kConfirmTimeout, [this] { lose("the server took the connection but does not answer"); });
  handlers_.on_open();
}

void Uplink::on_frame(std::string payload, bool binary) {
  if (binary && protocol::is_stream_frame(payload)) {
    if (const Result<> taken = streams_->receive(payload); !taken) lose(taken.error().message);
    return;
  }
  auto message = protocol::decode_from_server({.payload = std::move(payload), .binary = binary});
  if (!message) return lose("cannot read the server's message: " + message.error().message);
  if (*message) handlers_.on_message(**std::move(message));
}

void Uplink::on_stream(const protocol::Target& target, std::unique_ptr<protocol::Stream> stream) {
  // Until then it may be a server that has been deposed.
  if (!is_confirmed_) return stream->close(fail(ErrorCode::Unavailable, "the node is still joining").error());
  relay_.open(target, std::move(stream));
}

void Uplink::lose(const std::string& reason) {
  hang_up(reason);
  handlers_.on_close();
}

}  // namespace weir::agent
