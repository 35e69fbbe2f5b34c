#include "net/internal/server_session.hpp"

#include <algorithm>

#include "model/units.hpp"
#include "net/internal/http_writer.hpp"
#include "net/internal/websocket_session.hpp"

namespace weir::net {
namespace {

using Progress = HttpMessage::Progress;

/// How long a client past the cap on connections has to ask, and to take its answer.
constexpr Duration kTimeToTurnAway = 2s;
/// How long a client keeps its connection for certain, so that newcomers do not only push each other out.
constexpr Duration kShortestStay = 250ms;
/// A smaller body always has room, since the cap on connections bounds those.
constexpr std::size_t kLargestSmallBody = 32 << 10;
/// While memory is short, a client has only this part of `write_timeout`.
constexpr int kHasteWhenShort = 6;

/// A responder's mailbox, which keeps the request's body on account until it is answered. The handler holds
/// that body even after its client has left.
class MailboxWithShare final : public EventLoop::Mailbox {
 public:
  MailboxWithShare(std::shared_ptr<Mailbox> mailbox, Allowance::Share share)
      : mailbox_(std::move(mailbox)), share_(std::move(share)) {}

  void post(Task task) override { mailbox_->post(std::move(task)); }

 private:
  std::shared_ptr<Mailbox> mailbox_;
  Allowance::Share share_;
};

Error out_of_connections(const ServerLimits& limits) {
  return {ErrorCode::Unavailable,
          fmt::format("the server is at its limit of {} connections; try again shortly",
                      limits.most_connections)};
}

Error out_of_memory(const Allowance& allowance, std::string_view use) {
  return {ErrorCode::Unavailable,
          fmt::format("the server is at its limit of {} for {} under way; try again shortly",
                      rounded(Bytes(static_cast<std::int64_t>(allowance.total()))), use)};
}

Result<Request> decode_request(HttpMessage message, const Address& peer) {
  if (!message.target.starts_with('/'))
    return fail(ErrorCode::Invalid, "the request's path must start with /");
  Request request{.method = std::move(message.method),
                  .target = std::move(message.target),
                  .headers = std::move(message.headers),
                  .body = std::move(message.body),
                  .peer = peer};
  const std::string_view target = request.target;
  const std::size_t question = target.find('?');
  request.path = WEIR_TRY(parse_path(target.substr(0, question)));
  if (question != std::string_view::npos) request.query = WEIR_TRY(Query::parse(target.substr(question + 1)));
  return request;
}

}  // namespace

ServerSession::ServerSession(Host& host, std::unique_ptr<Connection> connection, Address peer,
                             Admission admission)
    : host_(host), connection_(std::move(connection)), peer_(std::move(peer)), admission_(admission) {
  connection_->set_listener(this);
  start_reading();
}

ServerSession::~ServerSession() {
  if (place_) host_.waiting.erase(*place_);
}

bool ServerSession::make_way(Host& host) {
  if (host.waiting.empty()) return false;
  ServerSession& slowest = *host.waiting.front();
  if (Clock::now() - slowest.waits_since_ < kShortestStay) return false;
  if (slowest.is_amid_request()) slowest.refuse(out_of_connections(host.limits));
  slowest.close();
  return true;
}

void ServerSession::respond(Response response) {
  if (!is_head_ && !find_room_for_response(response.body.size()))
    response = error_response(out_of_memory(host_.responses, "replies"));
  response.headers.add("Connection", keep_alive_ ? "keep-alive" : "close");
  connection_->send(response_head(response));
  if (!is_head_ && status_allows_body(response.status)) connection_->send(response.body);
  end_response();
}

void ServerSession::begin_body(Response head) {
  framing_ = head.headers.find("Content-Length") ? Framing::Plain : Framing::Chunks;
  if (is_head_ || !status_allows_body(head.status)) framing_ = Framing::NoBody;
  if (framing_ == Framing::Chunks) head.headers.add("Transfer-Encoding", "chunked");
  head.headers.add("Connection", keep_alive_ ? "keep-alive" : "close");
  connection_->send(open_response_head(head));
  enter(Phase::Streaming);
}

void ServerSession::write_body(std::string_view bytes) {
  if (bytes.empty() || framing_ == Framing::NoBody) return;
  if (!deadline_) close_after(host_.limits.write_timeout);
  connection_->send(framing_ == Framing::Chunks ? fmt::format("{:x}\r\n{}\r\n", bytes.size(), bytes) : bytes);
}

void ServerSession::finish_body() {
  on_body_change_ = nullptr;
  if (framing_ == Framing::Chunks) connection_->send("0\r\n\r\n");
  end_response();
  // Nothing may be left to send, and then nothing else says that it has been.
  if (connection_->backlog() == 0) deadline_ = host_.loop.after(0ms, [this] { on_sent(); });
}

void ServerSession::abort_body() {
  on_body_change_ = nullptr;
  keep_alive_ = false;
  end_response();
}

void ServerSession::tell_body_watcher() const {
  if (on_body_change_) host_.loop.post(on_body_change_);
}

void ServerSession::end_response() {
  enter(keep_alive_ ? Phase::Writing : Phase::Closing);
  if (!keep_alive_) connection_->finish();
  close_after(host_.limits.write_timeout);
}

void ServerSession::accept_websocket(WebSocketOptions options, Responder::OnWebSocket on_open) {
  if (!websocket_key_) {
    return respond(error_response({ErrorCode::Invalid, "this path serves only WebSockets, of version 13"}));
  }
  connection_->send(response_head(websocket_acceptance(*websocket_key_)));
  auto websocket = make_websocket(host_.loop, std::move(connection_), Role::Server, options);
  close();
  on_open(std::move(websocket));
}

void ServerSession::on_input() {
  if (phase_ == Phase::Idle) start_reading();
  if (phase_ == Phase::Reading) return read_request();
  // Reading goes on behind a request, to notice a client that leaves, but later requests must wait.
  if (connection_->input().size() > host_.limits.largest_header) connection_->pause_reading();
}

void ServerSession::on_sent() {
  if (phase_ == Phase::Streaming) {
    connection_->backlog() > 0 ? close_after(host_.limits.write_timeout) : deadline_.cancel();
    return tell_body_watcher();
  }
  if (phase_ != Phase::Writing && phase_ != Phase::Closing) return;
  last_sent_ = Clock::now();
  if (connection_->backlog() > 0) return close_after(host_.limits.write_timeout);
  response_share_ = {};
  // A refused client may still be sending its body, and will read the answer only afterwards.
  if (phase_ == Phase::Closing) return close_after(read_timeout());

  enter(Phase::Idle);
  is_head_ = false;
  close_after(host_.limits.idle_timeout);
  connection_->resume_reading();
  if (!connection_->input().empty()) on_input();
}

void ServerSession::on_end(Ending /*ending*/) {
  close();
}

void ServerSession::enter(Phase phase) {
  phase_ = phase;
  if (const auto place = std::exchange(place_, std::nullopt)) host_.waiting.erase(*place);
  if (phase == Phase::Handling || phase == Phase::Streaming || admission_ == Admission::TurnAway) return;
  place_ = host_.waiting.insert(host_.waiting.end(), this);
  waits_since_ = Clock::now();
}

void ServerSession::start_reading() {
  enter(Phase::Reading);
  parser_ = HttpParser::for_request({.head = host_.limits.largest_header, .body = host_.limits.largest_body});
  deadline_ = host_.loop.after(read_timeout(), [this] {
    if (!is_amid_request()) return close();
    const std::string limit = TextForm<Duration>::print(read_timeout());
    refuse({ErrorCode::Invalid, fmt::format("the request did not arrive in full within {}", limit)}, 408);
  });
}

void ServerSession::read_request() {
  if (const auto reason = reason_to_turn_away()) return refuse(*reason);

  HttpMessage& message = parser_->message();
  const Progress before = message.progress;
  const auto used = parser_->feed(connection_->input());
  if (!used) {
    // Beast weighs a stated length before it reports the head as read, but after it has reported the method.
    const bool head_too_large = used.error().code == ErrorCode::TooLarge && message.method.empty();
    return refuse(used.error(), head_too_large ? std::optional(431) : std::nullopt);
  }
  connection_->consume(*used);
  if (!find_room_for_request(message.body.size())) return;

  if (message.progress == Progress::Done) return dispatch(std::move(message));
  if (message.progress != before && message.headers.lists("Expect", "100-continue")) {
    connection_->send(response_head({.status = 100}));
  }
}

bool ServerSession::find_room_for_request(std::size_t size) {
  if (size <= kLargestSmallBody) return true;
  request_share_ = {};
  while (!host_.requests.has_room_for(size)) {
    ServerSession* slowest = *std::ranges::find_if(
        host_.waiting, [this](const ServerSession* each) { return each == this || each->request_share_; });
    slowest->refuse(out_of_memory(host_.requests, "requests"));
    if (slowest == this) return false;
  }
  request_share_ = host_.requests.take(size);
  return true;
}

/// A download may rightly take long, so only one that has stalled gives way.
bool ServerSession::find_room_for_response(std::size_t size) {
  if (size <= kLargestSmallBody) return true;
  last_sent_ = Clock::now();
  const auto has_stalled = [this](const ServerSession* each) {
    return each->response_share_ &&
           last_sent_ - each->last_sent_ > host_.limits.write_timeout / kHasteWhenShort;
  };
  while (!host_.responses.has_room_for(size)) {
    const auto stalled = std::ranges::find_if(host_.waiting, has_stalled);
    if (stalled == host_.waiting.end()) return false;
    (*stalled)->close();
  }
  response_share_ = host_.responses.take(size);
  return true;
}

bool ServerSession::is_amid_request() const {
  return parser_ && (parser_->message().progress != Progress::Head || !connection_->input().empty());
}

std::optional<Error> ServerSession::reason_to_turn_away() const {
  if (host_.tls_only && !connection_->is_tls()) {
    return Error{ErrorCode::Invalid, "this server speaks only TLS; use https:// instead of http://"};
  }
  if (admission_ == Admission::TurnAway) return out_of_connections(host_.limits);
  return std::nullopt;
}

void ServerSession::dispatch(HttpMessage message) {
  parser_.reset();
  deadline_.cancel();
  enter(Phase::Handling);
  std::shared_ptr<EventLoop::Mailbox> mailbox = host_.loop.mailbox();
  if (request_share_) mailbox = std::make_shared<MailboxWithShare>(mailbox, std::move(request_share_));
  keep_alive_ = message.keep_alive;
  is_head_ = message.method == "HEAD";

  auto request = decode_request(std::move(message), peer_);
  if (!request) return respond(error_response(request.error()));
  websocket_key_ = offered_websocket_key(*request);
  request->wants_websocket = websocket_key_.has_value();
  host_.handler(*std::move(request), Responder(std::move(mailbox), weak_from_this()));
}

void ServerSession::refuse(const Error& error, std::optional<int> status) {
  Response response = error_response(error);
  response.status = status.value_or(response.status);
  parser_.reset();
  request_share_ = {};
  keep_alive_ = false;
  respond(std::move(response));
}

void ServerSession::close_after(Duration delay) {
  deadline_ = host_.loop.after(delay, [this] { close(); });
}

void ServerSession::close() {
  tell_body_watcher();
  host_.remove(shared_from_this());
}

Duration ServerSession::read_timeout() const {
  const Duration usual = host_.limits.read_timeout;
  return admission_ == Admission::Serve ? usual : std::min(usual, kTimeToTurnAway);
}

}  // namespace weir::net
