#include "api/endpoints.hpp"

#include "model/text.hpp"
#include "net/http_text.hpp"
#include "os/clock.hpp"

namespace weir::api {
namespace {

/// For what no event announces: that a client has left before its answer began, or that time is up.
constexpr Duration kLookInterval = 100ms;

net::Url url_of(int port) {
  return {.address = {.host = "127.0.0.1", .port = static_cast<std::uint16_t>(port)}};
}

/// Feeds the reader with all that has arrived. It fails if the tunnel has ended before the response.
Result<> read_from(protocol::Stream& tunnel, net::ResponseReader& reader) {
  WEIR_TRY(reader.feed(tunnel.input()));
  tunnel.consume(tunnel.input().size());
  if (!tunnel.is_at_end() || reader.is_done()) return {};
  if (const auto& failure = tunnel.failure()) return Failure(*failure);
  reader.feed_end();
  if (reader.is_done()) return {};
  return fail(ErrorCode::Unavailable, "it closed the connection before it had answered");
}

/// A replica's pages share their origin with Weir's own, so they get no cookies and run no scripts.
net::Response for_client(net::Response head) {
  constexpr auto kDropped =
      words("connection", "keep-alive", "transfer-encoding", "upgrade", "trailer", "date", "set-cookie");
  std::erase_if(head.headers.fields,
                [&](const auto& field) { return std::ranges::count(kDropped, lower(field.first)) > 0; });
  head.headers.add("Content-Security-Policy", "sandbox");
  return head;
}

}  // namespace

/// One request, from its choice of a replica to the end of its answer.
class Endpoints::Passage {
 public:
  Passage(Endpoints& owner, std::function<void()> wake, std::vector<control::Backend> backends,
          net::ClientRequest request, net::Responder responder)
      : owner_(owner),
        wake_(std::move(wake)),
        backends_(std::move(backends)),
        request_(std::move(request)),
        responder_(std::move(responder)),
        reader_(request_.method) {}
  Passage(const Passage&) = delete;
  Passage& operator=(const Passage&) = delete;
  ~Passage() { leave(); }

  /// Says whether there is more to do.
  bool advance() {
    if (body_ ? body_->is_over() : responder_.abandoned()) return false;
    const Result<bool> passed = pass_on();
    if (!passed && !body_) {
      net::Response refusal = net::error_response(
          fail(ErrorCode::Unavailable, "no replica answered: {}", passed.error().message).error());
      refusal.status = passed.error().code == ErrorCode::Invalid && !tunnel_ ? 400 : 502;
      responder_.respond(std::move(refusal));
    }
    if (!body_) next_look_ = owner_.loop_.after(kLookInterval, wake_);
    return passed && !*passed;
  }

 private:
  /// Says whether the answer is complete.
  Result<bool> pass_on() {
    WEIR_TRY(connect());
    if (body_ && body_->backlog() >= protocol::kStreamWindow) return false;
    net::Exchange::Progress progress = exchange_ ? exchange_->take() : take_from_tunnel();
    if (!body_ && progress.head)
      body_.emplace(responder_.begin(for_client(*std::move(progress.head)))).watch(wake_);
    if (body_) body_->write(progress.body);
    if (!progress.end) return false;
    WEIR_TRY(*progress.end);
    if (body_) body_->finish();
    return true;
  }

  net::Exchange::Progress take_from_tunnel() {
    const Result<> read = read_from(*tunnel_, reader_);
    net::Exchange::Progress progress{.head = body_ ? std::nullopt : reader_.head(),
                                     .body = reader_.take_body()};
    if (reader_.is_done())
      progress.end.emplace();
    else if (!read)
      progress.end = read;
    return progress;
  }

  /// A replica that refused the connection has not seen the request, so another may have it.
  Result<> connect() {
    if (exchange_ || (tunnel_ && (tunnel_->has_opened() || !tunnel_->is_closed() || backends_.empty())))
      return {};
    while (true) {
      const control::Backend backend = owner_.choose(backends_);
      const Result<> sent = backend.pool.empty() ? send_by_agent(backend) : send_by_engine(backend);
      if (!sent && backends_.empty()) return sent;
      if (!sent) continue;
      leave();
      seat_ = owner_.busy_.insert(backend.attempt);
      return {};
    }
  }

  Result<> send_by_agent(const control::Backend& backend) {
    tunnel_ = WEIR_TRY(
        owner_.gateway_.open_tunnel(backend.connection, {.attempt = backend.attempt, .port = backend.port}));
    tunnel_->watch(wake_);
    tunnel_->write(net::request_text(url_of(backend.port), request_));
    return {};
  }

  Result<> send_by_engine(const control::Backend& backend) {
    const auto wake = [mailbox = owner_.loop_.mailbox(), wake = wake_] { mailbox->post(wake); };
    exchange_ = WEIR_TRY(owner_.links_.through_engine(backend, request_, wake));
    return {};
  }

  void leave() {
    if (const auto seat = std::exchange(seat_, std::nullopt)) owner_.busy_.erase(*seat);
  }

  Endpoints& owner_;
  std::function<void()> wake_;
  /// Those that have not been tried.
  std::vector<control::Backend> backends_;
  net::ClientRequest request_;
  net::Responder responder_;
  net::ResponseReader reader_;
  gateway::Tunnel tunnel_;
  /// In the tunnel's place, for a replica that an engine runs.
  std::unique_ptr<net::Exchange> exchange_;
  std::optional<std::multiset<AttemptId>::iterator> seat_;
  /// Set once the answer has begun.
  std::optional<net::BodyStream> body_;
  net::Subscription next_look_;
};

class Endpoints::Check {
 public:
  Check(Endpoints& owner, std::function<void()> wake, effect::Probe probe)
      : owner_(owner), wake_(std::move(wake)), probe_(std::move(probe)) {}

  /// The answer, once there is one.
  std::optional<observation::Probed> advance() {
    Result<bool> has_passed = probe_.awaits_quiet ? owner_.requests_to(probe_.attempt) == 0 : ask();
    if (has_passed == false && os::uptime() >= deadline_)
      has_passed = fail(ErrorCode::Unavailable, "no answer within {}", probe_.timeout);
    if (has_passed == false) {
      next_look_ = owner_.loop_.after(kLookInterval, wake_);
      return std::nullopt;
    }
    return observation::Probed{.connection = probe_.connection,
                               .attempt = probe_.attempt,
                               .failure = has_passed ? "" : has_passed.error().message,
                               .awaited_quiet = probe_.awaits_quiet};
  }

 private:
  Result<bool> ask() {
    if (!tunnel_) {
      tunnel_ = WEIR_TRY(
          owner_.gateway_.open_tunnel(probe_.connection, {.attempt = probe_.attempt, .port = probe_.port}));
      tunnel_->watch(wake_);
      if (!probe_.path.empty())
        tunnel_->write(net::request_text(url_of(probe_.port), {.target = probe_.path}));
    }
    if (probe_.path.empty() && tunnel_->has_opened()) return true;
    const Result<> read = read_from(*tunnel_, reader_);
    reader_.take_body();
    const std::optional<net::Response> head = reader_.head();
    if (!head) return read ? Result<bool>(false) : Failure(read.error());
    if (head->status >= 400)
      return fail(ErrorCode::Unavailable, "GET {} answered {}", probe_.path, head->status);
    // Hanging up on a body that is on its way would fill the replica's log with errors.
    return reader_.is_done() || !read || os::uptime() >= deadline_;
  }

  Endpoints& owner_;
  std::function<void()> wake_;
  const effect::Probe probe_;
  const Duration deadline_ = os::uptime() + probe_.timeout;
  net::ResponseReader reader_{"GET"};
  gateway::Tunnel tunnel_;
  net::Subscription next_look_;
};

Endpoints::Endpoints(net::EventLoop& loop, gateway::Gateway& gateway, Links links)
    : loop_(loop), gateway_(gateway), links_(std::move(links)) {}

Endpoints::~Endpoints() = default;

void Endpoints::forward(std::vector<control::Backend> backends, net::ClientRequest request,
                        net::Responder responder) {
  loop_.post([this, backends = std::move(backends), request = std::move(request),
              responder = std::move(responder)]() mutable {
    const std::int64_t number = ++last_number_;
    passages_[number] = std::make_unique<Passage>(
        *this, [this, number] { wake_passage(number); }, std::move(backends), std::move(request),
        std::move(responder));
    wake_passage(number);
  });
}

void Endpoints::probe(effect::Probe probe) {
  const std::int64_t number = ++last_number_;
  checks_[number] = std::make_unique<Check>(*this, [this, number] { wake_check(number); }, std::move(probe));
  wake_check(number);
}

control::Backend Endpoints::choose(std::vector<control::Backend>& backends) {
  std::ranges::rotate(backends, backends.begin() + static_cast<std::ptrdiff_t>(turns_++ % backends.size()));
  const auto best = std::ranges::min_element(
      backends, {}, [&](const control::Backend& each) { return requests_to(each.attempt); });
  control::Backend chosen = std::move(*best);
  backends.erase(best);
  return chosen;
}

int Endpoints::requests_to(AttemptId replica) const {
  return static_cast<int>(busy_.count(replica));
}

void Endpoints::wake_check(std::int64_t number) {
  const auto check = checks_.find(number);
  if (check == checks_.end()) return;
  if (auto answer = check->second->advance()) {
    checks_.erase(check);
    links_.observe(*std::move(answer));
  }
}

void Endpoints::wake_passage(std::int64_t number) {
  const auto passage = passages_.find(number);
  if (passage != passages_.end() && !passage->second->advance()) passages_.erase(passage);
}

}  // namespace weir::api
