#include "net/http_server.hpp"
#include "net/internal/server_session.hpp"

namespace weir::net {

Responder::Responder(std::shared_ptr<EventLoop::Mailbox> mailbox, std::weak_ptr<ServerSession> session)
    : mailbox_(std::move(mailbox)), session_(std::move(session)) {}

Responder& Responder::operator=(Responder&& other) noexcept {
  if (this == &other) return *this;
  answer_if_unused();
  mailbox_ = std::move(other.mailbox_);
  session_ = std::move(other.session_);
  return *this;
}

Responder::~Responder() {
  answer_if_unused();
}

void Responder::respond(Response response) {
  ensure(mailbox_ != nullptr, "a request is answered once");
  std::exchange(mailbox_, nullptr)->post([weak = session_, response = std::move(response)]() mutable {
    if (const auto session = weak.lock()) session->respond(std::move(response));
  });
}

BodyStream Responder::begin(Response head) {
  ensure(std::exchange(mailbox_, nullptr) != nullptr, "a request is answered once");
  if (const auto session = session_.lock()) session->begin_body(std::move(head));
  return BodyStream(session_);
}

void Responder::accept_websocket(WebSocketOptions options, OnWebSocket on_open) {
  ensure(mailbox_ != nullptr, "a request is answered once");
  std::exchange(mailbox_, nullptr)->post([weak = session_, options, on_open = std::move(on_open)]() mutable {
    if (const auto session = weak.lock()) session->accept_websocket(options, std::move(on_open));
  });
}

void Responder::answer_if_unused() {
  if (!mailbox_) return;
  respond(error_response({ErrorCode::Internal, "the server dropped the request unanswered; see its log"}));
}

}  // namespace weir::net
