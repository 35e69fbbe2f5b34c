#include "net/http_server.hpp"

#include <fcntl.h>
#include <sys/resource.h>

#include <csignal>
#include <filesystem>
#include <future>
#include <set>

#include <gmock/gmock.h>

#include "net/fixtures.hpp"
#include "net/http_client.hpp"

namespace weir::net {
namespace {

using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

constexpr std::string_view kGet = "GET / HTTP/1.1\r\n\r\n";
constexpr std::string_view kLastGet = "GET / HTTP/1.0\r\n\r\n";
/// More than the kernel takes for a client that does not read.
constexpr std::size_t kLongAnswer = 32 << 20;

/// Only for the path "/".
void answer_at_length(const Request& request, Responder responder) {
  responder.respond({.body = std::string(request.path.empty() ? kLongAnswer : 0, 'a')});
}

std::ptrdiff_t open_descriptors() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

/// Everything that the server says to `request` before it closes the connection.
std::string answer_to(const TestServer& server, std::string_view request) {
  const auto client = RawSocket::connected_to(server.port());
  client.write(request);
  return client.read_to_end();
}

auto is_error(int status, std::string_view code) {
  return AllOf(StartsWith(fmt::format("HTTP/1.1 {} ", status)),
               HasSubstr(fmt::format(R"({{"error":{{"code":"{}","message":")", code)));
}

ServerOptions limited(ServerLimits limits) {
  ServerOptions options = server_options();
  options.limits = limits;
  return options;
}

/// A server that hands its one request over to the test.
struct HoldingServer {
  std::promise<std::pair<Request, Responder>> held;
  TestServer server;

  explicit HoldingServer(const ServerOptions& options = server_options())
      : server([this](Request request,
                      Responder responder) { held.set_value({std::move(request), std::move(responder)}); },
               options) {}
  std::pair<Request, Responder> take() { return held.get_future().get(); }
};

TEST(HttpServer, GivesTheHandlerADecodedRequest) {
  HoldingServer holder;
  const auto client = RawSocket::connected_to(holder.server.port());
  client.write("PUT /jobs/a%2Fb?name=x+y HTTP/1.1\r\nX-Thing: 1\r\nContent-Length: 2\r\n\r\nhi");
  const Request request = holder.take().first;
  EXPECT_EQ(request.method, "PUT");
  EXPECT_THAT(request.path, testing::ElementsAre("jobs", "a/b"));
  EXPECT_EQ(request.query.find("name"), "x y");
  EXPECT_EQ(request.headers.find("x-thing"), "1");
  EXPECT_EQ(request.body, "hi");
  EXPECT_EQ(request.peer, client.url().address);
  EXPECT_FALSE(request.wants_websocket);
}

TEST(HttpServer, AnswersPipelinedRequestsInOrder) {
  const TestServer server;
  EXPECT_THAT(answer_to(server,
                        "POST / HTTP/1.1\r\nContent-Length: 5\r\n\r\nfirst"
                        "POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\nConnection: close\r\n\r\n"
                        "3\r\nsec\r\n3\r\nond\r\n0\r\n\r\n"),
              AllOf(HasSubstr("\r\n\r\nfirstHTTP/1.1 200 OK"), EndsWith("\r\n\r\nsecond")));
}

TEST(HttpServer, ReadsARequestThatComesAByteAtATime) {
  const TestServer server;
  const auto client = RawSocket::connected_to(server.port());
  HttpClient other(server.http(), {});
  for (const char byte :
       std::string_view("POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\nConnection: close\r\n\r\n"
                        "2\r\nhi\r\n0\r\nTrailer: 1\r\n\r\n")) {
    client.write({&byte, 1});
    ASSERT_TRUE(other.send({.target = "/"}));
  }
  EXPECT_THAT(client.read_to_end(), EndsWith("\r\n\r\nhi"));
}

TEST(HttpServer, LeavesTheBodyOutInAnswerToHead) {
  const TestServer server([](const Request&, Responder responder) { responder.respond({.body = "four"}); });
  EXPECT_THAT(answer_to(server, "HEAD / HTTP/1.0\r\n\r\n"),
              AllOf(HasSubstr("Content-Length: 4"), EndsWith("\r\n\r\n")));
}

TEST(HttpServer, LetsNoHeaderValueForgeAnother) {
  const TestServer server([](const Request&, Responder responder) {
    responder.respond({.headers{{{"Name", "a\r\nForged: 1"}}}});
  });
  EXPECT_THAT(answer_to(server, "GET / HTTP/1.0\r\n\r\n"), Not(HasSubstr("\nForged")));
}

TEST(HttpServer, TakesAnAnswerLaterFromAnotherThread) {
  HoldingServer holder;
  const auto client = RawSocket::connected_to(holder.server.port());
  client.write(kGet);
  holder.take().second.respond({.status = 204});
  EXPECT_THAT(client.read_head(),
              AllOf(StartsWith("HTTP/1.1 204 No Content"), Not(HasSubstr("Content-Length"))));
}

TEST(HttpServer, Answers500IfTheResponderIsDropped) {
  const TestServer server([](const Request&, const Responder&) {});
  EXPECT_THAT(answer_to(server, "GET / HTTP/1.0\r\n\r\n"), is_error(500, "internal"));
}

TEST(HttpServer, TellsALongPollThatItsClientLeft) {
  HoldingServer holder;
  auto client = RawSocket::connected_to(holder.server.port());
  client.write(kGet);
  const Responder responder = holder.take().second;
  EXPECT_FALSE(responder.abandoned());
  client.close();
  EventLoop loop;
  run_until(loop, [&] { return responder.abandoned(); });
}

TEST(HttpServer, MayBeOutlivedByAResponder) {
  auto holder = std::make_unique<HoldingServer>();
  const auto client = RawSocket::connected_to(holder->server.port());
  client.write(kGet);
  Responder responder = holder->take().second;
  holder.reset();
  responder.respond({});
  EXPECT_EQ(client.read_to_end(), "");
}

TEST(HttpServer, RefusesWhatIsNotWellFormed) {
  const TestServer server;
  const std::string folded = fmt::format("GET / HTTP/1.1\r\nA: b\r\n {}\r\n\r\n", std::string(8000, 'c'));
  for (const char* request : {
           "nonsense\r\n\r\n",
           "GET /%zz\" HTTP/1.0\r\n\r\n",
           "GET nowhere HTTP/1.0\r\n\r\n",
           "POST / HTTP/1.1\r\nContent-Length: -1\r\n\r\n",
           "POST / HTTP/1.1\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\nab",
           "POST / HTTP/1.1\r\nContent-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
           "POST / HTTP/1.1\r\nTransfer-Encoding: gzip\r\n\r\n",
           folded.c_str(),
       }) {
    EXPECT_THAT(answer_to(server, request), is_error(400, "invalid")) << request;
  }
}

TEST(HttpServer, RefusesAnOversizedHeader) {
  const TestServer server;
  EXPECT_THAT(answer_to(server, fmt::format("GET / HTTP/1.1\r\nA: {}\r\n\r\n", std::string(17 << 10, 'a'))),
              is_error(431, "tooLarge"));
}

TEST(HttpServer, RefusesTooManyHeaders) {
  const TestServer server;
  std::string head = "GET / HTTP/1.0\r\n";
  for (int count = 0; count < 256; ++count) head += "A: b\r\n";
  EXPECT_THAT(answer_to(server, head + "\r\n"), StartsWith("HTTP/1.1 200"));
  EXPECT_THAT(answer_to(server, head + "A: b\r\n\r\n"), AllOf(is_error(431, "tooLarge"), HasSubstr("256")));
}

TEST(HttpServer, RefusesAnOversizedBodyToAClientThatSendsAllOfItBeforeReading) {
  const TestServer server;
  const std::string body(20 << 20, 'a');
  EXPECT_THAT(
      answer_to(server, fmt::format("POST / HTTP/1.1\r\nContent-Length: {}\r\n\r\n{}", body.size(), body)),
      AllOf(is_error(413, "tooLarge"), HasSubstr("4Mi")));
}

TEST(HttpServer, HoldsChunkedBodiesToTheSameLimits) {
  const TestServer server(echo, limited({.largest_body = 4}));
  const std::string head = "POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n";
  EXPECT_THAT(answer_to(server, head + "3\r\nabc\r\n3\r\ndef\r\n"), is_error(413, "tooLarge"));
  EXPECT_THAT(answer_to(server, head + "1;" + std::string(17 << 10, 'a')), is_error(413, "tooLarge"));
}

TEST(HttpServer, InvitesOnlyABodyThatItWouldTake) {
  const TestServer server(echo, limited({.largest_body = 4}));
  const auto client = RawSocket::connected_to(server.port());
  client.write("POST / HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 4\r\n\r\n");
  EXPECT_THAT(client.read_head(), StartsWith("HTTP/1.1 100 Continue"));
  client.write("four");
  EXPECT_THAT(client.read_through("four"), StartsWith("HTTP/1.1 200 OK"));
  client.write("POST / HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 5\r\n\r\n");
  EXPECT_THAT(client.read_to_end(), is_error(413, "tooLarge"));
}

TEST(HttpServer, GivesUpOnASlowOrSilentClient) {
  const TestServer server(echo, limited({.read_timeout = 300ms}));
  const auto silent = RawSocket::connected_to(server.port());
  EXPECT_THAT(answer_to(server, "POST / HTTP/1.1\r\nContent-Length: 9\r\n\r\nslow"),
              is_error(408, "invalid"));
  EXPECT_EQ(silent.read_to_end(), "");
}

TEST(HttpServer, ClosesAnIdleConnection) {
  const TestServer server(echo, limited({.idle_timeout = 10ms}));
  EXPECT_THAT(answer_to(server, kGet), HasSubstr("Connection: keep-alive"));
}

TEST(HttpServer, DropsAClientThatDoesNotReadItsResponse) {
  const TestServer server(answer_at_length, limited({.write_timeout = 200ms}));
  EventLoop loop;
  // A loop opens descriptors of its own with its first timer.
  loop.after(0ms, [] {}).cancel();
  const RawSocket stuck;
  const auto before = open_descriptors();
  stuck.connect(server.port());
  stuck.write(kGet);
  ASSERT_THAT(stuck.read_head(), StartsWith("HTTP/1.1 200"));
  run_until(loop, [&] { return open_descriptors() == before; });
  EXPECT_LT(stuck.read_to_end().size(), kLongAnswer);
}

TEST(HttpServer, RefusesALargeResponseWhileOthersFillItsMemory) {
  const TestServer server(answer_at_length, limited({.largest_body = 1 << 10, .write_timeout = 1h}));
  auto slow = RawSocket::connected_to(server.port());
  slow.write(kGet);
  ASSERT_THAT(slow.read_head(), StartsWith("HTTP/1.1 200"));
  EXPECT_THAT(answer_to(server, kLastGet),
              AllOf(is_error(503, "unavailable"), HasSubstr("64Ki for replies")));
  EXPECT_THAT(answer_to(server, "GET /short HTTP/1.0\r\n\r\n"), StartsWith("HTTP/1.1 200"));
  slow.close();
  EventLoop loop;
  run_until(loop, [&] { return answer_to(server, kLastGet).size() > kLongAnswer; });
}

TEST(HttpServer, DropsAStalledResponseEarlyForOneThatNeedsItsMemory) {
  // `run_until` gives up before this timeout would free the memory.
  const TestServer server(answer_at_length, limited({.largest_body = 1 << 10, .write_timeout = 31s}));
  const auto stalled = RawSocket::connected_to(server.port());
  stalled.write(kGet);
  ASSERT_THAT(stalled.read_head(), StartsWith("HTTP/1.1 200"));
  EventLoop loop;
  run_until(loop, [&] { return answer_to(server, kLastGet).size() > kLongAnswer; });
}

TEST(HttpServer, CountsALargeRequestUntilItIsAnsweredEvenIfItsClientHasLeft) {
  constexpr std::size_t kLargest = 64 << 10;
  const std::string request =
      fmt::format("POST / HTTP/1.0\r\nContent-Length: {}\r\n\r\n{}", kLargest, std::string(kLargest, 'a'));
  EventLoop loop;
  std::vector<Responder> held;
  const auto server =
      HttpServer::listen(loop, limited({.largest_body = kLargest}), [&](const Request&, Responder responder) {
        held.push_back(std::move(responder));
      }).value();
  const auto send = [&](std::string_view bytes) {
    return std::async(std::launch::async, [&, bytes] {
      auto client = RawSocket::connected_to(server->address().port);
      client.write(bytes);
      return client;
    });
  };
  const auto send_and_leave = [&](std::string_view bytes) {
    const std::size_t before = held.size();
    auto sending = send(bytes);
    run_until(loop, [&] { return held.size() > before; });
    sending.get().close();
    run_until(loop, [&] { return held.back().abandoned(); });
  };
  for (int count = 0; count < 64; ++count) send_and_leave(request);

  auto answer = std::async(std::launch::async, [&] { return send(request).get().read_to_end(); });
  run_until(loop, [&] { return answer.wait_for(0s) == std::future_status::ready; });
  EXPECT_THAT(answer.get(), AllOf(is_error(503, "unavailable"), HasSubstr("4Mi for requests")));
  send_and_leave(kGet);
  held.erase(held.begin());
  send_and_leave(request);
}

TEST(HttpServer, TurnsClientsAwayPastItsCap) {
  HoldingServer holder(limited({.most_connections = 1}));
  const auto first = RawSocket::connected_to(holder.server.port());
  first.write(kGet);
  const auto being_served = holder.take();
  EXPECT_THAT(answer_to(holder.server, kGet), is_error(503, "unavailable"));
  EXPECT_EQ(HttpClient(holder.server.https(), pinned()).send({.target = "/"}).value().status, 503);
}

TEST(HttpServer, AtItsCapGivesUpOnTheClientThatHasKeptItWaitingLongest) {
  const TestServer server(echo, limited({.read_timeout = 1h, .most_connections = 2}));
  const auto slowest = RawSocket::connected_to(server.port());
  slowest.write("GET / HT");
  const auto slow = RawSocket::connected_to(server.port());
  EventLoop loop;
  run_until(loop, [&] { return answer_to(server, kLastGet).starts_with("HTTP/1.1 200"); });
  EXPECT_THAT(slowest.read_to_end(), AllOf(is_error(503, "unavailable"), HasSubstr("2 connections")));
  slow.write(kLastGet);
  EXPECT_THAT(slow.read_to_end(), StartsWith("HTTP/1.1 200"));
}

TEST(HttpServer, ServesAgainAfterRunningOutOfDescriptors) {
  EventLoop loop;
  bool served = false;
  const auto server = HttpServer::listen(loop, server_options(), [&](const Request&, const Responder&) {
                        served = true;
                      }).value();
  const auto client = RawSocket::connected_to(server->address().port);
  client.write(kGet);

  rlimit usual{};
  getrlimit(RLIMIT_NOFILE, &usual);
  const rlimit none{.rlim_cur = 0, .rlim_max = usual.rlim_max};
  setrlimit(RLIMIT_NOFILE, &none);
  const auto relief = loop.after(20ms, [&] {
    EXPECT_FALSE(served);
    setrlimit(RLIMIT_NOFILE, &usual);
  });
  run_until(loop, [&] { return served; });
}

TEST(HttpServer, OffLoopbackTellsPlainClientsToUseHttps) {
  ServerOptions options = server_options();
  options.tls_only = true;
  const TestServer server(echo, options);
  EXPECT_THAT(answer_to(server, kGet), AllOf(is_error(400, "invalid"), HasSubstr("https://")));
  EXPECT_EQ(HttpClient(server.https(), pinned()).send({.target = "/"}).value().status, 200);
}

TEST(HttpServer, SaysWhenItsPortIsInUse) {
  const TestServer first;
  ServerOptions options = server_options();
  options.listen.port = first.port();
  EventLoop loop;
  EXPECT_THAT(HttpServer::listen(loop, options, echo).error().message,
              AllOf(HasSubstr(options.listen.print()), HasSubstr("in use")));
}

TEST(HttpServer, RefusesToStartWithAnotherCertificatesKey) {
  ServerOptions options = server_options();
  options.private_key = test_ca().private_key;
  EventLoop loop;
  EXPECT_THAT(HttpServer::listen(loop, options, echo).error().message, HasSubstr("TLS key"));
}

TEST(HttpServer, LeavesNoDescriptorForChildrenToInherit) {
  const auto inheritable = [] {
    std::set<int> descriptors;
    for (int fd = 0; fd < 1024; ++fd) {
      if (fcntl(fd, F_GETFD) == 0) descriptors.insert(fd);
    }
    return descriptors;
  };
  const auto before = inheritable();
  EventLoop loop;
  const auto handler = loop.on_signal(SIGUSR1, [] {});
  const TestServer server;
  HttpClient client(server.https(), pinned());
  ASSERT_TRUE(client.send({.target = "/"}));
  EXPECT_EQ(inheritable(), before);
}

}  // namespace
}  // namespace weir::net
