#include "net/websocket.hpp"

#include <future>

#include <gmock/gmock.h>

#include "auth/crypto.hpp"
#include "net/fixtures.hpp"
#include "net/websocket_dial.hpp"

namespace weir::net {
namespace {

using std::string_view_literals::operator""sv;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

/// One end of a WebSocket, and all that has happened to it.
struct End {
  std::unique_ptr<WebSocket> socket;
  std::vector<std::pair<std::string, bool>> messages;
  std::vector<std::string> closes;
  std::function<void()> after_message = [] {};

  void adopt(std::unique_ptr<WebSocket> opened) {
    socket = std::move(opened);
    socket->start({.on_message =
                       [this](std::string payload, bool binary) {
                         messages.emplace_back(std::move(payload), binary);
                         after_message();
                       },
                   .on_close = [this](std::string reason) { closes.push_back(std::move(reason)); }});
  }
};

/// A server and a client on one loop.
struct Link {
  EventLoop loop;
  End near;
  End far;
  std::optional<ClientError> failure;
  WebSocketOptions options;
  std::unique_ptr<HttpServer> server =
      HttpServer::listen(loop, server_options(), [this](const Request& request, Responder responder) {
        if (request.headers.find("Authorization") != "yes")
          return responder.respond({.status = 401, .body = "who?"});
        responder.accept_websocket(options, [this](auto opened) { far.adopt(std::move(opened)); });
      }).value();

  DialOptions dial_options(bool tls) const {
    return {.url = url_of(*server, tls),
            .trust = pinned(),
            .target = "/",
            .headers{{{"Authorization", "yes"}}},
            .websocket = options};
  }

  void dial(DialOptions how) {
    const auto dialling = dial_websocket(loop, std::move(how), [this](auto opened) {
      if (opened) return near.adopt(*std::move(opened));
      failure = opened.error();
    });
    run_until(loop, [&] { return near.socket || failure; });
  }

  /// Opens the far end with the key from RFC 6455's example, and sends `frames` right behind the handshake.
  RawSocket dial_raw(std::string_view frames) {
    auto client = RawSocket::connected_to(server->address().port);
    client.write(fmt::format(
        "GET / HTTP/1.1\r\nAuthorization: yes\r\nConnection: keep-alive, Upgrade\r\nUpgrade: WebSocket\r\n"
        "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n\r\n{}",
        frames));
    run_until(loop, [&] { return far.socket && far.socket->backlog() == 0; });
    EXPECT_THAT(client.read_head(), HasSubstr("Sec-WebSocket-Accept: s3pPLMBiTxaQ9kYGzzhZRbK+xOo=\r\n"));
    return client;
  }

  void run_until_closed(const End& end) {
    run_until(loop, [&] { return !end.closes.empty(); });
  }
};

TEST(WebSocket, CarriesMessagesOfEveryLengthBothWaysWithOrWithoutTls) {
  for (const bool tls : {false, true}) {
    Link link;
    link.dial(link.dial_options(tls));
    link.far.after_message = [&] {
      link.far.socket->send(link.far.messages.back().first, link.far.messages.back().second);
    };
    std::vector<std::pair<std::string, bool>> sent{{"text", false}};
    for (const int size : {0, 125, 126, 65'535, 65'536, 8 << 20})
      sent.emplace_back(auth::random_bytes(size), true);
    for (const auto& [payload, binary] : sent) link.near.socket->send(payload, binary);
    run_until(link.loop, [&] { return link.near.messages.size() == sent.size(); });
    EXPECT_TRUE(link.near.messages == sent);
  }
}

TEST(WebSocket, SendsAllThatIsQueuedBeforeClosingAndTellsEachEndOnce) {
  constexpr std::size_t kCount = 20'000;
  Link link;
  link.dial(link.dial_options(true));
  for (std::size_t index = 0; index < kCount; ++index) link.near.socket->send(std::string(1000, 'a'), false);
  link.near.socket->close();
  link.near.socket->close();
  link.near.socket->send("too late", false);
  link.run_until_closed(link.near);
  link.run_until_closed(link.far);
  EXPECT_EQ(link.far.messages.size(), kCount);
  EXPECT_THAT(link.near.closes, ElementsAre("this end closed the connection"));
  EXPECT_THAT(link.far.closes, ElementsAre("the other end closed the connection"));
}

TEST(WebSocket, MayBeDestroyedByItsOwnHandler) {
  Link link;
  link.dial(link.dial_options(false));
  link.far.after_message = [&] { link.far.socket.reset(); };
  link.near.socket->send("first", false);
  link.near.socket->send("second", false);
  link.run_until_closed(link.near);
  EXPECT_THAT(link.far.messages, ElementsAre(Pair("first", false)));
  EXPECT_THAT(link.far.closes, ElementsAre());
}

TEST(WebSocket, OutlivesItsServer) {
  Link link;
  link.dial(link.dial_options(true));
  link.server.reset();
  link.far.socket->send("still here", false);
  run_until(link.loop, [&] { return !link.near.messages.empty(); });
}

TEST(WebSocket, TellsBothEndsOfAnOversizedMessage) {
  Link link;
  link.options.largest_frame = 10;
  link.dial(link.dial_options(false));
  link.near.socket->send("eleven long", false);
  link.run_until_closed(link.near);
  link.run_until_closed(link.far);
  EXPECT_THAT(link.far.messages, ElementsAre());
  EXPECT_THAT(link.near.closes, ElementsAre(HasSubstr("limit of 10 bytes")));
  EXPECT_THAT(link.far.closes, ElementsAre(HasSubstr("limit of 10 bytes")));
}

TEST(WebSocket, JoinsFragmentsAndAnswersAPingBetweenThem) {
  Link link;
  const auto client = link.dial_raw(
      "\x81\x85\x37\xfa\x21\x3d\x7f\x9f\x4d\x51\x58"  // The masked "Hello" of RFC 6455, 5.7.
      "\x02\x82\0\0\0\0on"
      "\x89\x81\0\0\0\0?"
      "\x80\x82\0\0\0\0ly"sv);
  run_until(link.loop, [&] { return link.far.messages.size() == 2 && link.far.socket->backlog() == 0; });
  EXPECT_THAT(link.far.messages, ElementsAre(Pair("Hello", false), Pair("only", true)));
  EXPECT_EQ(client.read_through("?"), "\x8a\x01?");
}

TEST(WebSocket, PilesUpNoPongsForAPeerThatDoesNotRead) {
  Link link;
  const auto client = link.dial_raw("");
  link.far.socket->send(std::string(32 << 20, 'a'), /*binary=*/true);
  client.write("\x89\x81\0\0\0\0?\x81\x80\0\0\0\0"sv);
  run_until(link.loop, [&] { return link.far.messages.size() == 1; });
  link.far.socket->close();
  auto heard = std::async(std::launch::async, [&] { return client.read_to_end(); });
  run_until(link.loop, [&] { return heard.wait_for(0s) == std::future_status::ready; });
  EXPECT_FALSE(heard.get().contains('?'));
}

TEST(WebSocket, ClosesOnFramesThatBreakTheProtocol) {
  for (const std::string_view frames : {
           "\x81\x01!"sv,                                         // Not masked.
           "\xc1\x80\0\0\0\0"sv,                                  // A reserved bit.
           "\x80\x80\0\0\0\0"sv,                                  // Continues nothing.
           "\x01\x80\0\0\0\0\x81\x80\0\0\0\0"sv,                  // Interrupts a message.
           "\x09\x80\0\0\0\0"sv,                                  // A ping in fragments.
           "\x82\xff\xff\xff\xff\xff\xff\xff\xff\xff\0\0\0\0"sv,  // Endless.
       }) {
    Link link;
    link.dial_raw(frames).close();
    link.run_until_closed(link.far);
    EXPECT_THAT(link.far.messages, ElementsAre());
    EXPECT_THAT(link.far.closes, ElementsAre(testing::ContainsRegex("frame|message")));
  }
}

TEST(WebSocket, NoticesAPausedPeer) {
  Link link;
  link.options.dead_after = 100ms;
  const auto paused = link.dial_raw("");
  link.run_until_closed(link.far);
  EXPECT_THAT(link.far.closes, ElementsAre(HasSubstr("silent")));
  EXPECT_GE(link.far.socket->silence(), 80ms);
}

TEST(WebSocket, StaysOpenWhileIdle) {
  Link link;
  link.options.dead_after = 100ms;
  link.dial(link.dial_options(false));
  const auto wait =
      link.loop.after(3 * link.options.dead_after, [&] { link.near.socket->send("alive", false); });
  run_until(link.loop, [&] { return !link.far.messages.empty() || !link.far.closes.empty(); });
  EXPECT_THAT(link.far.closes, ElementsAre());
}

TEST(WebSocket, DropsAPeerThatFallsTooFarBehind) {
  Link link;
  link.options.largest_backlog = 1000;
  const auto stuck = link.dial_raw("");
  for (int count = 0; count < 3; ++count) link.far.socket->send(std::string(1000, 'a'), true);
  EXPECT_THAT(link.far.closes, ElementsAre());
  link.run_until_closed(link.far);
  EXPECT_THAT(link.far.closes, ElementsAre(HasSubstr("behind")));
}

TEST(WebSocketDial, HandsOverTheServersRefusal) {
  Link link;
  DialOptions anonymous = link.dial_options(true);
  anonymous.headers = {};
  link.dial(anonymous);
  EXPECT_EQ(link.failure.value().kind, ClientError::Kind::Refused);
  EXPECT_THAT(link.failure.value().response, testing::Optional(testing::FieldsAre(401, testing::_, "who?")));
}

TEST(WebSocketDial, ChecksThePin) {
  Link link;
  DialOptions wrong = link.dial_options(true);
  wrong.trust.pin = std::string(32, '0');
  link.dial(wrong);
  EXPECT_EQ(link.failure.value().kind, ClientError::Kind::Untrusted);
}

TEST(WebSocketDial, TimesOut) {
  Link link;
  const auto mute = RawSocket::listening();
  link.dial({.url = mute.url(), .target = "/", .timeout = 20ms});
  EXPECT_THAT(link.failure.value().message, HasSubstr("timed out"));
}

TEST(WebSocketDial, SaysNothingOnceCancelled) {
  Link link;
  dial_websocket(link.loop, link.dial_options(false), [](auto) { FAIL(); }).cancel();
  link.dial(link.dial_options(false));
}

}  // namespace
}  // namespace weir::net
