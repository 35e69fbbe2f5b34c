#include "net/http_client.hpp"

#include <chrono>

#include "net/event_loop.hpp"
#include "net/internal/exchange.hpp"

namespace weir::net {
namespace {

using Clock = std::chrono::steady_clock;

/// Well short of the idle timeouts of servers and proxies, so that a request does not cross their closing.
constexpr Duration kLongestIdle = 30s;

}  // namespace

class HttpClient::State {
 public:
  explicit State(Destination destination) : destination_(std::move(destination)) {}

  ClientResult<Response> send(const ClientRequest& request, const Sink& sink) {
    const auto start = Clock::now();
    if (kept_ && (start - last_used_ > kLongestIdle || !kept_->is_quiet())) kept_.reset();
    const bool may_repeat = kept_ && request.method == "GET" && !sink;

    auto response = exchange(request, sink);
    const auto spent = std::chrono::ceil<Duration>(Clock::now() - start);
    if (response || !may_repeat || spent >= request.timeout) return response;
    ClientRequest again = request;
    again.timeout -= spent;
    return exchange(again, sink);
  }

 private:
  ClientResult<Response> exchange(const ClientRequest& request, const Sink& sink) {
    ClientResult<Exchange::Outcome> outcome;
    Exchange running(loop_, destination_, request, std::move(kept_), [&](auto result) {
      outcome = std::move(result);
      loop_.stop();
    });
    running.divert_body(sink);
    loop_.run();
    if (!outcome) return std::unexpected(std::move(outcome).error());
    kept_ = std::move(outcome->connection);
    last_used_ = Clock::now();
    return std::move(outcome->response);
  }

  EventLoop loop_;
  Destination destination_;
  std::unique_ptr<Connection> kept_;
  Clock::time_point last_used_;
};

HttpClient::HttpClient(Url url, Trust trust)
    : state_(std::make_unique<State>(Destination{.url = std::move(url), .trust = std::move(trust)})) {}

HttpClient::HttpClient(HttpClient&&) noexcept = default;
HttpClient& HttpClient::operator=(HttpClient&&) noexcept = default;
HttpClient::~HttpClient() = default;

ClientResult<Response> HttpClient::send(const ClientRequest& request) {
  return state_->send(request, {});
}

ClientResult<Response> HttpClient::download(const ClientRequest& request, const Sink& sink) {
  return state_->send(request, sink);
}

}  // namespace weir::net
