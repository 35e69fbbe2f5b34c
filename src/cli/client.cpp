#include "cli/client.hpp"

#include <thread>

#include "cli/server_flags.hpp"
#include "cli/terminal.hpp"
#include "model/api_types.hpp"
#include "os/clock.hpp"
#include "os/environment.hpp"

namespace weir::cli {
namespace {

/// On top of any time for which the server is asked to hold its reply.
constexpr Duration kReplyTimeout = 60s;
/// Past a deadline that the user set.
constexpr Duration kLastReplyTimeout = 5s;
constexpr Duration kRedialInterval = 250ms;

Problem problem_of(const net::Response& response) {
  const Result<ErrorBody> body = manifest::from_json<ErrorBody>(response.body);
  if (body)
    return Error{.code = body->error.code, .message = body->error.message, .field = body->error.field};
  return {kServerNotReached,
          fmt::format("something other than Weir answered, with HTTP status {}; check the server's URL",
                      response.status)};
}

}  // namespace

std::string path_of(std::string_view collection, std::string_view name) {
  return fmt::format("/{}/{}", collection, net::percent_encode(name));
}

Checked<Client> Client::create() {
  return create(WEIR_TRY(current_login()));
}

Checked<Client> Client::create(const Login& login) {
  if (login.url.empty() && login.token.empty()) {
    return std::unexpected(Problem(kServerNotReached,
                                   "no server is set up; start one with `weir up`, or use `weir login URL`, "
                                   "or set WEIR_URL and WEIR_TOKEN"));
  }
  const Result<std::vector<net::Url>> urls = login.url.empty()
                                                 ? std::vector{net::Url{.address = default_listen_address()}}
                                                 : net::parse_urls(login.url);
  if (!urls) return wrong_usage("the server's URL: {}", urls.error().message);
  // Without a usable key the request goes all the same, so that a server that is down is reported as that.
  const Result<auth::Token> token = auth::Token::parse(login.token);
  net::Trust trust{.pin = token ? token->pin : "", .ca_file = login.ca_file};
  Client client(*urls, std::move(trust), token ? token->print() : login.token);
  client.is_local_ = login.is_from_up;
  return client;
}

Checked<net::Response> Client::send_once(const ApiRequest& request) {
  const Duration held = parse<Duration>(request.query.find("wait").value_or("0")).value_or(0ms);
  Duration timeout = held + kReplyTimeout;
  if (outlast_until_)
    timeout = std::min(timeout - kLastReplyTimeout, std::max(*outlast_until_ - os::uptime(), 0ms)) +
              kLastReplyTimeout;
  return exchange(request, timeout, {});
}

Checked<> Client::download(const ApiRequest& request, Duration patience, const net::HttpClient::Sink& sink) {
  WEIR_TRY(exchange(request, patience, sink));
  return {};
}

Checked<net::Response> Client::exchange(const ApiRequest& request, Duration timeout,
                                        const net::HttpClient::Sink& sink) {
  net::ClientRequest outgoing{.method = request.method,
                              .target = "/weir/v1" + request.path + request.query.print(),
                              .body = request.body,
                              .timeout = timeout};
  if (!token_.empty()) outgoing.headers.add("Authorization", "Bearer " + token_);
  if (!request.body.empty()) outgoing.headers.add("Content-Type", "application/json");

  net::ClientResult<net::Response> response = http_.download(outgoing, sink);
  if (!response) {
    using Kind = net::ClientError::Kind;
    std::string message = response.error().message;
    if (response.error().kind == Kind::NoReply && request.method != "GET")
      message += "; the request may have been carried out";
    if (response.error().kind == Kind::Unreachable && is_local_) message += ": `weir up` starts it";
    return std::unexpected(Problem(kServerNotReached, std::move(message)));
  }
  if (response->status / 100 == 2) return *std::move(response);
  Problem problem = problem_of(*response);
  if (problem.error.code == ErrorCode::Unauthenticated && token_.empty()) {
    problem.error.message = "the server needs a key; use `weir login`, or set WEIR_TOKEN";
  } else if (problem.error.code == ErrorCode::Unauthenticated && os::environment_variable("WEIR_TOKEN")) {
    problem.error.message += " (the key is from WEIR_TOKEN)";
  }
  return std::unexpected(std::move(problem));
}

Checked<net::Response> Client::send(const ApiRequest& request) {
  for (bool told = false;; told = true) {
    Checked<net::Response> response = send_once(request);
    has_answered_ |= response.has_value();
    const bool is_away = !response && (response.error().exit_code == kServerNotReached ||
                                       response.error().error.code == ErrorCode::Unavailable);
    if (!is_away || !has_answered_ || request.method != "GET" || os::uptime() >= outlast_until_.value_or(0ms))
      return response;
    if (!told) notify(response.error().error.message + "; jobs go on meanwhile, so this keeps trying");
    std::this_thread::sleep_for(kRedialInterval);
  }
}

Checked<std::unique_ptr<net::WebSocket>> Client::dial(net::EventLoop& loop, const ApiRequest& request) {
  const net::ClientResult<net::Url> leader = http_.find_leader();
  if (!leader) return std::unexpected(Problem(kServerNotReached, leader.error().message));
  net::DialOptions options{.url = *leader,
                           .trust = trust_,
                           .target = "/weir/v1" + request.path + request.query.print(),
                           .timeout = kReplyTimeout};
  options.headers.add("Authorization", "Bearer " + token_);
  std::optional<net::ClientResult<std::unique_ptr<net::WebSocket>>> dialled;
  const net::Subscription dialling = net::dial_websocket(loop, std::move(options), [&](auto result) {
    dialled = std::move(result);
    loop.stop();
  });
  while (!dialled) loop.run();
  if (*dialled) return **std::move(dialled);
  const net::ClientError& error = dialled->error();
  return std::unexpected(error.response ? problem_of(*error.response)
                                        : Problem(kServerNotReached, error.message));
}

Checked<manifest::Value> Client::fetch(const ApiRequest& request) {
  return manifest::read_json("the server's reply", WEIR_TRY(send(request)).body);
}

Checked<manifest::Value> Client::fetch_all(ApiRequest request) {
  manifest::Value all{.kind = manifest::Value::Kind::List, .key = "items"};
  while (true) {
    manifest::Value page = WEIR_TRY(fetch(request));
    if (manifest::Value* items = page.find("items")) {
      all.children.insert(all.children.end(), std::move_iterator(items->children.begin()),
                          std::move_iterator(items->children.end()));
    }
    const manifest::Value* next = page.find("next");
    if (next == nullptr) break;
    std::erase_if(request.query.parameters, [](const auto& parameter) { return parameter.first == "after"; });
    request.query.add("after", next->text);
  }
  manifest::Value list{.kind = manifest::Value::Kind::Map};
  list.children.push_back(std::move(all));
  return list;
}

}  // namespace weir::cli
