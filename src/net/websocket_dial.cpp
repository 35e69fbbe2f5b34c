#include "net/websocket_dial.hpp"

#include "net/internal/exchange.hpp"
#include "net/internal/websocket_session.hpp"

namespace weir::net {
namespace {

class Dial {
 public:
  Dial(EventLoop& loop, DialOptions options, OnDialled on_done)
      : loop_(loop),
        destination_{.url = std::move(options.url), .trust = std::move(options.trust)},
        options_(options.websocket),
        key_(offer_websocket(options.headers)),
        on_done_(std::move(on_done)),
        exchange_(loop, destination_,
                  {.target = std::move(options.target),
                   .headers = std::move(options.headers),
                   .timeout = options.timeout},
                  nullptr, [this](auto outcome) { finish(std::move(outcome)); }) {}

 private:
  void finish(ClientResult<Exchange::Outcome> outcome) {
    OnDialled on_done = std::move(on_done_);
    on_done(open(std::move(outcome)));
  }

  ClientResult<std::unique_ptr<WebSocket>> open(ClientResult<Exchange::Outcome> result) {
    Exchange::Outcome outcome = WEIR_TRY(std::move(result));
    if (accepts_websocket(outcome.response, key_)) {
      return make_websocket(loop_, std::move(outcome.connection), Role::Client, options_);
    }
    std::string message = fmt::format("the server at {} refused a WebSocket, with HTTP status {}",
                                      destination_.url.print(), outcome.response.status);
    return std::unexpected(
        ClientError{ClientError::Kind::Refused, std::move(message), std::move(outcome.response)});
  }

  EventLoop& loop_;
  Destination destination_;
  WebSocketOptions options_;
  std::string key_;
  OnDialled on_done_;
  Exchange exchange_;
};

}  // namespace

Subscription dial_websocket(EventLoop& loop, DialOptions options, OnDialled on_done) {
  auto dial = std::make_unique<Dial>(loop, std::move(options), std::move(on_done));
  return Subscription([dial = std::move(dial)]() mutable { dial.reset(); });
}

}  // namespace weir::net
