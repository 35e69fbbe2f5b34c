#include "net/internal/exchange.hpp"

#include <limits>

#include "net/internal/http_writer.hpp"

namespace weir::net {
namespace {

using Kind = ClientError::Kind;
using Progress = HttpMessage::Progress;

constexpr HttpParser::Limits kResponseLimits{.head = 64 << 10,
                                             .body = std::numeric_limits<std::size_t>::max()};
constexpr int kSwitchingProtocols = 101;

}  // namespace

Exchange::Exchange(EventLoop& loop, Destination& destination, const ClientRequest& request,
                   std::unique_ptr<Connection> connection, OnDone on_done)
    : loop_(loop),
      destination_(destination),
      method_(request.method),
      request_(request_head(destination.url, request) + request.body),
      timeout_(request.timeout),
      on_done_(std::move(on_done)),
      connection_(std::move(connection)) {
  if (const auto prepared = prepare_trust(); !prepared) {
    deadline_ = loop_.after(0s, [this, reason = prepared.error().message] { distrust(reason); });
    return;
  }
  set_deadline();
  if (connection_) {
    send_request();
  } else {
    connector_.emplace(loop_, destination_.url.address,
                       [this](Result<Socket> socket) { on_connected(std::move(socket)); });
  }
}

Result<> Exchange::prepare_trust() {
  const Url& url = destination_.url;
  if (!url.tls && !url.address.is_loopback() && !destination_.trust.allows_plain_http) {
    return fail(ErrorCode::Invalid, "plain HTTP would show credentials to the network; use https://");
  }
  if (url.tls && !destination_.tls) destination_.tls = WEIR_TRY(TlsContext::for_client(destination_.trust));
  return {};
}

void Exchange::on_connected(Result<Socket> socket) {
  if (!socket) return give_up(socket.error().message);
  connection_ = std::make_unique<Connection>(loop_, *std::move(socket));
  if (destination_.url.tls) connection_->start_tls(destination_.tls, destination_.url.address);
  send_request();
}

void Exchange::send_request() {
  connection_->set_listener(this);
  connection_->send(std::exchange(request_, {}));
  expect_response();
}

void Exchange::set_deadline() {
  deadline_ = loop_.after(
      timeout_, [this] { give_up(fmt::format("timed out after {}", TextForm<Duration>::print(timeout_))); });
}

void Exchange::expect_response() {
  parser_ = HttpParser::for_response(kResponseLimits, method_);
}

void Exchange::on_input() {
  while (true) {
    const auto used = parser_->feed(connection_->input());
    if (!used) return give_up(used.error().message);
    connection_->consume(*used);
    HttpMessage& message = parser_->message();
    if (sink_ && message.status == 200) {
      if (const Result<> taken = sink_(std::exchange(message.body, {})); !taken)
        return give_up(taken.error().message);
      set_deadline();
    }
    if (message.progress != Progress::Done) return;
    const bool is_interim = message.status < 200 && message.status != kSwitchingProtocols;
    if (!is_interim) return succeed();
    expect_response();
  }
}

void Exchange::on_end(Ending ending) {
  if (ending.kind == Ending::Kind::Untrusted) return distrust(ending.reason);
  if (ending.kind == Ending::Kind::Closed) parser_->feed_end();
  if (parser_->message().progress == Progress::Done) return succeed();
  give_up(ending.reason);
}

void Exchange::succeed() {
  HttpMessage& message = parser_->message();
  Outcome outcome{.response{
      .status = message.status, .headers = std::move(message.headers), .body = std::move(message.body)}};
  if (message.status == kSwitchingProtocols || (message.keep_alive && connection_->backlog() == 0)) {
    connection_->set_listener(nullptr);
    outcome.connection = std::move(connection_);
  }
  finish(std::move(outcome));
}

void Exchange::give_up(std::string_view reason) {
  const std::string url = destination_.url.print();
  if (connection_ && connection_->established()) {
    return finish(std::unexpected(
        ClientError{Kind::NoReply, fmt::format("the server at {} gave no reply: {}", url, reason)}));
  }
  finish(std::unexpected(ClientError{
      Kind::Unreachable,
      fmt::format("cannot reach the server at {}: {}; check the URL, and that the server is running", url,
                  reason)}));
}

void Exchange::distrust(std::string_view reason) {
  finish(std::unexpected(ClientError{
      Kind::Untrusted, fmt::format("cannot trust the server at {}: {}", destination_.url.print(), reason)}));
}

void Exchange::finish(ClientResult<Outcome> result) {
  deadline_.cancel();
  connector_.reset();
  connection_.reset();
  std::exchange(on_done_, nullptr)(std::move(result));
}

}  // namespace weir::net
