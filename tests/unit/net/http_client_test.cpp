#include "net/http_client.hpp"

#include <cstdio>
#include <cstdlib>

#include <gmock/gmock.h>

#include "auth/crypto.hpp"
#include "net/fixtures.hpp"

namespace weir::net {
namespace {

using Kind = ClientError::Kind;
using testing::HasSubstr;

constexpr std::string_view kOk = "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n";

ClientResult<Response> get(const Url& url, const Trust& trust = {}) {
  return HttpClient(url, trust).send({.target = "/"});
}

void expect_failure(const ClientResult<Response>& result, Kind kind, const std::string& words) {
  ASSERT_FALSE(result);
  EXPECT_EQ(result.error().kind, kind);
  EXPECT_THAT(result.error().message, HasSubstr(words));
}

/// A file that holds a CA's certificate, and leaves nothing behind.
class CaFile {
 public:
  explicit CaFile(const auth::Identity& ca) {
    EXPECT_GE(std::fputs(ca.chain.c_str(), file_.get()), 0);
    EXPECT_EQ(std::fflush(file_.get()), 0);
  }
  std::string path() const { return fmt::format("/proc/self/fd/{}", fileno(file_.get())); }

 private:
  std::unique_ptr<FILE, int (*)(FILE*)> file_{std::tmpfile(), std::fclose};
};

TEST(HttpClient, KeepsOneConnectionWithOrWithoutTls) {
  const TestServer server(
      [](const Request& request, Responder responder) { responder.respond({.body = request.peer.print()}); });
  for (const Url& url : {server.http(), server.https()}) {
    HttpClient client(url, pinned());
    EXPECT_EQ(client.send({.target = "/"}).value().body,
              client.send({.method = "POST", .target = "/"}).value().body);
  }
}

TEST(HttpClient, CarriesLargeBodiesBothWays) {
  ServerOptions options = server_options();
  options.limits.largest_body = 32 << 20;
  const TestServer server(echo, options);
  const ClientRequest request{
      .method = "POST", .target = "/", .body = auth::random_bytes(options.limits.largest_body)};
  for (const Url& url : {server.http(), server.https()}) {
    EXPECT_TRUE(HttpClient(url, pinned()).send(request).value().body == request.body);
  }
}

TEST(HttpClient, ReadsTheRefusalOfAnOversizedBodyAndGoesOn) {
  const TestServer server;
  HttpClient client(server.https(), pinned());
  EXPECT_EQ(client.send({.method = "POST", .target = "/", .body = std::string(20 << 20, 'a')}).value().status,
            413);
  EXPECT_EQ(client.send({.method = "POST", .target = "/"}).value().status, 200);
}

TEST(HttpClient, UnderstandsWhatAProxyMightAnswer) {
  const auto listener = RawSocket::listening();
  const std::jthread proxy([&] {
    const auto peer = listener.accept();
    EXPECT_THAT(peer.read_head(), testing::StartsWith("GET /weir/ HTTP/1.1\r\nHost: 127.0.0.1:"));
    peer.write("HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 502 Bad Gateway\r\n\r\nto the end");
  });
  Url url = listener.url();
  url.prefix = "/weir";
  EXPECT_THAT(get(url).value(), testing::FieldsAre(502, testing::_, "to the end"));
}

TEST(HttpClient, LooksUpAHostThatIsNotAnIpAddress) {
  const TestServer server;
  Url url = server.https();
  // The resolver takes this for 127.0.0.1 and asks nobody. The complaint shows that the server was reached.
  url.address.host = "127.1";
  expect_failure(get(url, pinned()), Kind::Untrusted, "its certificate is not for 127.1");
}

TEST(HttpClient, SaysWhenItNeverReachedTheServer) {
  const RawSocket closed;
  closed.bind();
  expect_failure(get(closed.url()), Kind::Unreachable, "connection refused");
}

TEST(HttpClient, CountsAnUnfinishedHandshakeAsNothingSent) {
  const auto mute = RawSocket::listening();
  Url url = mute.url();
  url.tls = true;
  expect_failure(HttpClient(url, pinned()).send({.target = "/", .timeout = 20ms}), Kind::Unreachable,
                 "timed out");
}

TEST(HttpClient, SaysWhenARequestWasSentButNotAnswered) {
  const auto mute = RawSocket::listening();
  expect_failure(HttpClient(mute.url(), {}).send({.target = "/", .timeout = 300ms}), Kind::NoReply,
                 "timed out");
}

TEST(HttpClient, TakesNoTruncatedResponseForAWholeOne) {
  const auto listener = RawSocket::listening();
  const std::jthread server([&] {
    const auto peer = listener.accept();
    peer.read_head();
    peer.write("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf");
  });
  expect_failure(get(listener.url()), Kind::NoReply, "closed");
}

/// Answers one request, hangs up on the second, and answers the first request of the next connection.
void hang_up_on_second_request(const RawSocket& listener, std::string& next_request) {
  auto first = listener.accept();
  first.read_head();
  first.write(kOk);
  first.read_head();
  first.close();
  const auto second = listener.accept();
  next_request = second.read_head();
  second.write(kOk);
}

TEST(HttpClient, RepeatsOnlyAGetWhenAKeptConnectionFails) {
  for (const std::string method : {"GET", "POST"}) {
    const auto listener = RawSocket::listening();
    std::string next_request;
    std::jthread server([&] { hang_up_on_second_request(listener, next_request); });
    HttpClient client(listener.url(), {});
    ASSERT_TRUE(client.send({.target = "/first"}));
    const auto second = client.send({.method = method, .target = "/second"});
    if (method == "POST") {
      expect_failure(second, Kind::NoReply, "no reply");
      EXPECT_TRUE(client.send({.target = "/third"}));
    }
    server.join();
    EXPECT_THAT(next_request, HasSubstr(method == "GET" ? "/second" : "/third"));
  }
}

TEST(HttpClient, NoticesBeforeSendingThatTheServerRestarted) {
  ServerOptions options = server_options();
  auto server = std::make_unique<TestServer>(echo, options);
  options.listen.port = server->port();
  HttpClient client(server->https(), pinned());
  ASSERT_TRUE(client.send({.target = "/"}));
  server.reset();
  server = std::make_unique<TestServer>(echo, options);
  EXPECT_TRUE(client.send({.method = "POST", .target = "/"}));
}

TEST(Trust, RefusesPlainHttpOffLoopback) {
  const TestServer server([](const Request&, const Responder&) { FAIL(); });
  Url url = server.http();
  // Not a loopback address, though Linux would connect it to this server.
  url.address.host = "0.0.0.0";
  expect_failure(get(url), Kind::Untrusted, "https://");
}

TEST(Trust, RefusesAServerFromAnotherCaThanThePinnedOne) {
  const TestServer server([](const Request&, const Responder&) { FAIL(); },
                          server_options({"127.0.0.1"}, new_ca()));
  expect_failure(get(server.https(), pinned()), Kind::Untrusted, "token pins");
}

TEST(Trust, RefusesAChainThatMerelyCarriesThePinnedCa) {
  const auth::Identity other = new_ca();
  const ServerOptions honest = server_options({"127.0.0.1"}, other);
  const std::string leaf = honest.certificate_chain.substr(0, honest.certificate_chain.find(other.chain));
  for (const std::string& chain : {leaf + test_ca().chain, leaf + other.chain + test_ca().chain}) {
    ServerOptions options = honest;
    options.certificate_chain = chain;
    const TestServer server(echo, options);
    expect_failure(get(server.https(), pinned()), Kind::Untrusted, "does not verify");
  }
}

TEST(Trust, ChecksTheNameOrAddressEvenUnderAPin) {
  const TestServer by_name(echo, server_options({"localhost"}));
  const TestServer by_address(echo, server_options({"127.0.0.1"}));
  const auto named = [](Url url) {
    url.address.host = "localhost";
    return url;
  };
  EXPECT_TRUE(get(named(by_name.https()), pinned()));
  EXPECT_TRUE(get(by_address.https(), pinned()));
  expect_failure(get(by_name.https(), pinned()), Kind::Untrusted, "--tls-name 127.0.0.1");
  expect_failure(get(named(by_address.https()), pinned()), Kind::Untrusted, "--tls-name localhost");
}

TEST(Trust, PrefersACaFileToAPin) {
  const TestServer server;
  const CaFile right(test_ca());
  const CaFile wrong(new_ca());
  EXPECT_TRUE(get(server.https(), {.pin = std::string(32, '0'), .ca_file = right.path()}));
  expect_failure(get(server.https(), {.pin = pinned().pin, .ca_file = wrong.path()}), Kind::Untrusted,
                 wrong.path());
  expect_failure(get(server.https(), {.ca_file = "/no/such/file"}), Kind::Untrusted, "no such file");
}

TEST(Trust, FallsBackOnTheSystemsRoots) {
  const TestServer server;
  expect_failure(get(server.https()), Kind::Untrusted, "this system");
  const CaFile roots(test_ca());
  setenv("SSL_CERT_FILE", roots.path().c_str(), 1);
  EXPECT_TRUE(get(server.https()));
  unsetenv("SSL_CERT_FILE");
}

}  // namespace
}  // namespace weir::net
