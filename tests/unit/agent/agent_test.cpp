#include "agent/agent.hpp"

#include <fcntl.h>

#include <csignal>
#include <deque>

#include <gmock/gmock.h>

#include "agent/run_until.hpp"
#include "auth/certificate.hpp"
#include "auth/token.hpp"
#include "net/http_server.hpp"
#include "os/host.hpp"
#include "os/process.hpp"
#include "os/scratch.hpp"
#include "os/spawn.hpp"
#include "protocol/wire.hpp"

namespace weir::agent {
namespace {

using os::must;
using testing::HasSubstr;

/// A real agent process, and a server whose every word the test chooses.
class AgentProcess : public testing::Test {
 protected:
  void SetUp() override {
    const auth::Identity ca = must(auth::create_ca(os::now()));
    const auth::Identity identity =
        must(auth::issue_server_identity(ca, std::vector<std::string>{"127.0.0.1"}, os::now()));
    const net::ServerOptions options{.listen = {.host = "127.0.0.1"},
                                     .certificate_chain = identity.chain,
                                     .private_key = identity.private_key};
    server_ =
        must(net::HttpServer::listen(loop_, options, [this](net::Request request, net::Responder responder) {
          answer(std::move(request), std::move(responder));
        }));
    join_token_ = auth::Token::mint(auth::TokenKind::Join, must(auth::fingerprint(ca.chain)));
    scratch_.write("join.token", join_token_.print());
  }

  void TearDown() override {
    must(halt(scratch_ / "state"));
    if (agent_) end_agent(SIGKILL);
  }

  void start_agent() {
    const os::Fd log = must(os::open_file(scratch_ / "log", O_WRONLY | O_APPEND | O_CREAT));
    agent_ =
        must(os::Child::spawn({.command = {os::kOwnProgram, "agent", scratch_ / "state",
                                           "https://" + server_->address().print(), scratch_ / "join.token"},
                               .descriptors = {log.get(), log.get(), log.get()}}))
            .pid();
  }

  int end_agent(int signal) {
    ::kill(*agent_, signal);
    return await_exit();
  }

  int await_exit() {
    await([&] { return !os::is_alive(*agent_); });
    return os::exit_code_of(os::reap(*std::exchange(agent_, std::nullopt)));
  }

  void await(const std::function<bool()>& holds) { run_until(loop_, holds); }

  template <class Message>
  Message hear() {
    await([&] { return !heard_.empty(); });
    const message::FromAgent next = heard_.front();
    heard_.pop_front();
    return std::get<Message>(next);
  }

  void say(const message::FromServer& message) { socket_->send(protocol::encode(message).payload, false); }
  std::string said() const { return must(os::read_file(scratch_ / "log")); }

  /// Has attempt 1 run a script that prints once.
  message::Hello join_and_run(const std::string& script) {
    start_agent();
    auto hello = hear<message::Hello>();
    say(message::Welcome{.installation = "ours", .epoch = 2});
    say(message::Start{.attempt = {1},
                       .command = {"sh", "-c", script},
                       .account = must(os::current_account_name()),
                       .directory = "/",
                       .grace = 1h,
                       .log_limit = mebibytes(1)});
    hear<message::Started>();
    output_ = hear<message::LogChunk>().data;
    return hello;
  }

  os::Scratch scratch_;
  net::EventLoop loop_;
  std::unique_ptr<net::HttpServer> server_;
  std::unique_ptr<net::WebSocket> socket_;
  auth::Token join_token_{};
  std::optional<Error> refusal_;
  std::vector<net::Headers> dials_;
  std::deque<message::FromAgent> heard_;
  std::string output_;
  std::optional<int> agent_;

 private:
  void answer(net::Request request, net::Responder responder) {
    dials_.push_back(std::move(request.headers));
    if (refusal_) return responder.respond(net::error_response(*refusal_));
    responder.accept_websocket({}, [this](std::unique_ptr<net::WebSocket> socket) {
      socket_ = std::move(socket);
      socket_->start({.on_message =
                          [this](std::string payload, bool binary) {
                            heard_.push_back(
                                must(protocol::decode_from_agent({std::move(payload), binary})).value());
                          },
                      .on_close = [](const std::string&) {}});
    });
  }
};

TEST_F(AgentProcess, AJobOutlivesItsAgentAndTheNextOneNeedsNoJoinToken) {
  const message::Hello first = join_and_run("echo hello; exec sleep 600");
  EXPECT_EQ(output_, "hello\n");
  EXPECT_EQ(end_agent(SIGTERM), 0);
  must(os::remove_file(scratch_ / "join.token"));

  start_agent();
  const auto second = hear<message::Hello>();
  EXPECT_THAT(second.attempts, testing::ElementsAre(AttemptId{1}));
  EXPECT_NE(second.session, first.session);
  EXPECT_EQ(dials_.back().find("Authorization"), dials_.front().find("Authorization"));
  EXPECT_TRUE(dials_.front().find(protocol::kJoinTokenHeader));
  EXPECT_FALSE(dials_.back().find(protocol::kJoinTokenHeader));

  say(message::Welcome{.installation = "ours", .epoch = 2, .attempts = {{.attempt = {1}, .log_offset = 4}}});
  hear<message::Started>();
  EXPECT_EQ(hear<message::LogChunk>().data, "o\n");
  say(message::Stop{{1}});
  EXPECT_EQ(hear<message::Ended>().outcome, (Outcome{.ending = Ending::Stopped, .exit_code = 128 + SIGTERM}));
}

TEST_F(AgentProcess, TheEpochSurvivesAKill) {
  join_and_run("echo; exec sleep 600");
  end_agent(SIGKILL);
  start_agent();
  hear<message::Hello>();
  say(message::Welcome{.installation = "ours", .epoch = 1});
  hear<message::Hello>();
  EXPECT_THAT(said(), HasSubstr("has taken over"));
}

TEST_F(AgentProcess, ARefusedCredentialEndsItWithTheServersReason) {
  refusal_ = {.code = ErrorCode::Unauthenticated, .message = "the token has expired"};
  start_agent();
  EXPECT_EQ(await_exit(), 1);
  EXPECT_THAT(said(), HasSubstr("the token has expired"));
}

TEST_F(AgentProcess, WithAJobRunningItKeepsTryingAndComplainsOnce) {
  join_and_run("echo; exec sleep 600");
  refusal_ = {.code = ErrorCode::Forbidden, .message = "revoked"};
  socket_.reset();
  await([&] { return dials_.size() >= 4; });
  EXPECT_THAT(said(), HasSubstr("revoked"));
  EXPECT_EQ(said().find("revoked"), said().rfind("revoked"));
}

TEST_F(AgentProcess, AWrongPinEndsItAndTheRightTokenThenPutsThatRight) {
  scratch_.write("join.token", auth::Token::mint(auth::TokenKind::Join, std::string(32, '0')).print());
  start_agent();
  EXPECT_EQ(await_exit(), 1);
  EXPECT_TRUE(dials_.empty());

  scratch_.write("join.token", join_token_.print());
  start_agent();
  hear<message::Hello>();
}

TEST_F(AgentProcess, AnotherKindOfTokenIsNeverSent) {
  scratch_.write("join.token", auth::Token::mint(auth::TokenKind::Key).print());
  start_agent();
  EXPECT_EQ(await_exit(), 1);
  EXPECT_THAT(said(), HasSubstr("not a join token"));
  EXPECT_TRUE(dials_.empty());
}

TEST_F(AgentProcess, HaltingKillsItAndItsJob) {
  join_and_run("printf $$; exec sleep 600");
  must(halt(scratch_ / "state"));
  EXPECT_FALSE(os::is_alive(*agent_));
  EXPECT_FALSE(os::is_alive(std::stoi(output_)));
}

}  // namespace
}  // namespace weir::agent
