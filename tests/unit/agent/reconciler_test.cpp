#include "agent/reconciler.hpp"

#include <gmock/gmock.h>

#include "model/text.hpp"
#include "protocol/wire.hpp"

namespace weir::agent {
namespace {

using message::Resumed;

constexpr Time kStart(1000h);
constexpr std::int64_t kChunk = protocol::kLargestLogChunk;
constexpr std::int64_t kWindow = protocol::kLogWindow;

std::string show(const message::FromAgent& message) {
  const Overloaded shown{
      [](const message::Hello& hello) {
        std::string text = "hello";
        for (const AttemptId id : hello.attempts) text += fmt::format(" {}", id);
        return text;
      },
      [](const message::Started& started) { return fmt::format("started {}", started.attempt); },
      [](const message::Samples&) { return std::string("samples"); },
      [](const message::LogChunk&) { return std::string("chunk"); },
      [](const message::Ended& ended) { return fmt::format("ended {}", ended.attempt); },
      [](const message::Notice& notice) { return fmt::format("notice {}", notice.left); },
      [](const message::Prepared& prepared) { return fmt::format("prepared {}", prepared.stage); },
  };
  return std::visit(shown, message);
}

/// Such as "started 1, log 1 0+20, ended 1".
std::string show(const Actions& actions) {
  const Overloaded shown{
      [](const action::Send& send) { return show(send.message); },
      [](const action::SendLog& log) {
        return fmt::format("log {} {}+{}", log.attempt, log.offset, log.length);
      },
      [](const action::Launch& launch) { return fmt::format("launch {}", launch.start.attempt); },
      [](const action::Stop& stop) { return fmt::format("stop {}", stop.attempt); },
      [](const action::Kill& kill) { return fmt::format("kill {}", kill.attempt); },
      [](const action::Forget& forget) { return fmt::format("forget {}", forget.attempt); },
      [](const action::StoreAuthority& store) { return fmt::format("store {}", store.authority.epoch); },
      [](const action::Extend& extend) { return fmt::format("extend {}", extend.order.attempt); },
      [](const action::Announce& announce) { return "announce " + announce.order.text; },
      [](const action::Prepare& prepare) { return fmt::format("prepare {}", prepare.order.stage); },
      [](const action::HangUp&) { return std::string("hang up"); },
      [](const action::Exit& exit) { return "exit: " + exit.error.message; },
  };
  std::vector<std::string> parts;
  for (const Action& action : actions) parts.push_back(std::visit(shown, action));
  return join(parts, ", ");
}

template <class Message>
Message sent(const Action& action) {
  return std::get<Message>(std::get<action::Send>(action).message);
}

Progress running(std::int64_t log_size = 0) {
  return {.started_at = kStart, .log_size = log_size};
}

Progress finished(std::int64_t log_size = 0) {
  const Outcome outcome{.ending = Ending::Exited, .exit_code = 3};
  return {.started_at = kStart, .log_size = log_size, .end = End{.outcome = outcome, .at = kStart + 1min}};
}

class Reconciling : public testing::Test {
 protected:
  void restart_with(std::map<AttemptId, Progress> attempts) {
    agent_ = Reconciler(
        {.orphan_after = {10min}, .authority = Authority{"ours", 5}, .attempts = std::move(attempts)}, now_);
  }
  void SetUp() override { restart_with({}); }

  std::string connect() { return show(agent_.connected(now_)); }
  std::string receive(message::FromServer message) { return show(agent_.received(std::move(message), now_)); }
  std::string welcome(std::vector<Resumed> attempts = {}) {
    connect();
    return receive(message::Welcome{"ours", 5, std::move(attempts)});
  }
  std::string start(std::int64_t id) { return receive(message::Start{.attempt = {id}}); }
  std::string stored(std::int64_t id, std::int64_t offset) {
    return receive(message::LogStored{{id}, offset});
  }
  std::string forget(std::int64_t id) { return receive(message::Forget{{id}}); }
  std::string observe(std::int64_t id, const Progress& progress) {
    return show(agent_.observed({id}, progress, now_));
  }

  Time now_ = kStart;
  Reconciler agent_{{}, kStart};
};

TEST_F(Reconciling, AnAttemptGoesFromStartToForget) {
  EXPECT_EQ(welcome(), "");
  EXPECT_EQ(start(1), "launch 1");
  EXPECT_EQ(observe(1, running()), "started 1");
  EXPECT_EQ(observe(1, running(20)), "log 1 0+20");
  EXPECT_EQ(observe(1, finished(25)), "log 1 20+5, ended 1");
  EXPECT_EQ(forget(1), "forget 1");
  EXPECT_EQ(connect(), "hello");
}

TEST_F(Reconciling, AnExtensionIsPassedOnFromAnAttemptsStartUntilItIsForgotten) {
  const message::Extend extend{.attempt = {1}, .warn_after = 1h};
  welcome();
  start(1);
  EXPECT_EQ(receive(extend), "extend 1");
  observe(1, finished());
  forget(1);
  EXPECT_EQ(receive(extend), "");
}

TEST_F(Reconciling, ANoticeStopsEveryAttemptWithoutAServerAndIsToldBeforeTheirEnds) {
  restart_with({{{1}, running()}, {{2}, finished()}, {{3}, running()}});
  EXPECT_EQ(show(agent_.noticed(now_ + 2min, now_)), "stop 1, stop 3");
  EXPECT_EQ(observe(1, finished()), "");
  now_ += 30s;
  EXPECT_EQ(welcome({{{1}}, {{2}}, {{3}}}), "notice 1m30s, ended 1, ended 2, started 3");
  now_ += 30s;
  EXPECT_EQ(welcome({{{1}}, {{2}}, {{3}}}), "notice 1m, ended 1, ended 2, started 3");
}

TEST_F(Reconciling, WhatOutlastsANoticeIsKilledInTimeToBeReported) {
  welcome();
  start(1);
  EXPECT_EQ(show(agent_.noticed(now_ + 2min, now_)), "notice 2m, stop 1");
  EXPECT_EQ(show(agent_.noticed(now_ + 5min, now_)), "");
  EXPECT_EQ(agent_.deadline(), now_ + 115s);
  EXPECT_EQ(show(agent_.time_passed(now_ + 114s)), "");
  EXPECT_EQ(show(agent_.time_passed(now_ + 115s)), "kill 1");
  EXPECT_EQ(agent_.deadline(), std::nullopt);

  observe(1, finished());
  EXPECT_TRUE(agent_.is_evacuating());
  forget(1);
  EXPECT_FALSE(agent_.is_evacuating());
}

TEST_F(Reconciling, AStartThatCrossesANoticeEndsAsStoppedWithoutRunning) {
  welcome();
  EXPECT_EQ(show(agent_.noticed(now_ + 2min, now_)), "notice 2m");
  const Actions actions = agent_.received(message::Start{.attempt = {1}}, now_);
  ASSERT_EQ(show(actions), "ended 1");
  EXPECT_EQ(sent<message::Ended>(actions[0]).outcome.ending, Ending::Stopped);
  EXPECT_EQ(sent<message::Ended>(actions[0]).started_ago, std::nullopt);
}

TEST_F(Reconciling, AChangedInventoryIsToldOnceAndKeepsTheConnection) {
  const Inventory with_driver{.gpus = simulated_devices("n1", {.model = "l4", .count = 1})};
  welcome();
  EXPECT_EQ(sent<message::Samples>(agent_.sampled({.inventory = with_driver}).at(0)).inventory, with_driver);
  EXPECT_EQ(show(agent_.sampled({.inventory = with_driver})), "");
  EXPECT_EQ(sent<message::Hello>(agent_.connected(now_).at(0)).inventory, with_driver);

  EXPECT_EQ(show(agent_.sampled({.inventory = Inventory{}})), "");
  EXPECT_THAT(receive(message::Welcome{}), testing::EndsWith("samples"));
}

TEST_F(Reconciling, AnEndWaitsForItsFilesAndTellsWhatBecameOfThem) {
  welcome();
  EXPECT_EQ(receive(message::Start{.attempt = {1}}), "launch 1");
  Progress progress = finished();
  progress.end->awaits_files = true;
  EXPECT_EQ(show(agent_.observed({1}, progress, now_)), "");
  EXPECT_EQ(sent<message::Ended>(agent_.delivered({1}, "too large", now_).at(0)).outcome.files_error,
            "too large");
}

TEST_F(Reconciling, HelloListsEveryAttemptAndTheProtocol) {
  restart_with({{{1}, finished()}, {{2}, running()}, {{3}, {}}});
  EXPECT_EQ(connect(), "hello 1 2 3");
  EXPECT_EQ(sent<message::Hello>(agent_.connected(now_).at(0)).protocol, protocol::kVersion);
}

TEST_F(Reconciling, NothingIsSentOrObeyedBeforeWelcome) {
  restart_with({{{1}, {}}, {{2}, finished()}});
  connect();
  EXPECT_EQ(observe(1, running(5)), "");
  EXPECT_EQ(start(3) + receive(message::Stop{{1}}) + forget(2), "");
  EXPECT_EQ(receive(message::Welcome{"ours", 5, {{{1}}, {{2}}}}), "started 1, ended 2, log 1 0+5");
}

TEST_F(Reconciling, ARepeatedWelcomeMakesNoStrays) {
  welcome();
  start(1);
  EXPECT_EQ(receive(message::Welcome{"ours", 5}), "");
}

TEST_F(Reconciling, TimesAreRelativeToSendingAndNeverNegative) {
  restart_with({{{1}, running()}, {{2}, finished()}});
  const auto resume_at = [&](Time time) {
    connect();
    return agent_.received(message::Welcome{"ours", 5, {{{1}}, {{2}}}}, time);
  };
  const Actions actions = resume_at(kStart + 5min);
  EXPECT_EQ(sent<message::Started>(actions.at(0)).ago, 5min);
  const auto ended = sent<message::Ended>(actions.at(1));
  EXPECT_EQ(ended.started_ago, 5min);
  EXPECT_EQ(ended.ended_ago, 4min);
  EXPECT_EQ(ended.outcome.exit_code, 3);
  EXPECT_EQ(sent<message::Started>(resume_at(kStart - 1h).at(0)).ago, 0ms);
}

TEST_F(Reconciling, ARepeatedOrLateStartRunsNothing) {
  welcome();
  start(2);
  EXPECT_EQ(start(2) + start(1), "");
  observe(2, finished());
  forget(2);
  EXPECT_EQ(start(2), "");
}

TEST_F(Reconciling, ANewConnectionBringsTheStartsThatWereLostButRepeatsNone) {
  welcome();
  start(2);
  welcome({{{2}}});
  EXPECT_EQ(start(1), "launch 1");
  EXPECT_EQ(start(2), "");
}

TEST_F(Reconciling, AStrayIsKilledAndReportedWithoutItsLog) {
  restart_with({{{1}, running(50)}, {{2}, finished(50)}});
  EXPECT_EQ(welcome({{{9}}}), "kill 1, ended 2");
  EXPECT_EQ(observe(1, running(60)), "");
  EXPECT_EQ(observe(1, finished(70)), "ended 1");
}

TEST_F(Reconciling, EachConnectionHearsOfStartsAndEndsAgain) {
  restart_with({{{1}, running(50)}, {{2}, finished(50)}});
  welcome({{{1}}, {{2}}});
  EXPECT_EQ(welcome({{{1}, 30}, {{2}, 50}}), "started 1, ended 2, log 1 30+20");
}

TEST_F(Reconciling, ALogThatThePowerCutShortenedStillEnds) {
  restart_with({{{1}, finished(10)}});
  EXPECT_EQ(welcome({{{1}, 500}}), "ended 1");
}

TEST_F(Reconciling, NewsOfUnknownAttemptsAndStaleNewsAreHarmless) {
  restart_with({{{1}, running(10)}, {{2}, finished()}});
  welcome({{{1}}, {{2}}});
  EXPECT_EQ(receive(message::Stop{{9}}) + forget(9) + stored(9, 5) + observe(9, finished()), "");
  EXPECT_EQ(observe(1, {}) + observe(1, running(10)) + observe(2, finished(99)), "");
}

TEST_F(Reconciling, OnlyWhatRunsIsStoppedAndOnlyWhatEndedIsForgotten) {
  restart_with({{{1}, running()}, {{2}, finished()}});
  welcome({{{1}}, {{2}}});
  EXPECT_EQ(receive(message::Stop{{1}}), "stop 1");
  EXPECT_EQ(receive(message::Stop{{2}}) + forget(1), "");
  EXPECT_EQ(connect(), "hello 1 2");
}

TEST_F(Reconciling, LogsFillTheWindowAndThenFollowAcknowledgements) {
  welcome();
  start(1);
  const Actions first = agent_.observed({1}, finished(kWindow + 15), now_);
  ASSERT_EQ(first.size(), kWindow / kChunk);
  for (const Action& action : first) EXPECT_EQ(std::get<action::SendLog>(action).length, kChunk);

  EXPECT_EQ(stored(1, 10), fmt::format("log 1 {}+10", kWindow));
  EXPECT_EQ(stored(1, 10) + stored(1, 4), "");
  EXPECT_EQ(stored(1, 20), fmt::format("log 1 {}+5, ended 1", kWindow + 10));
}

TEST_F(Reconciling, AcknowledgingMoreThanWasSentDoesNotWidenTheWindow) {
  restart_with({{{1}, running(10 * kWindow)}});
  welcome({{{1}}});
  EXPECT_EQ(agent_.received(message::LogStored{{1}, 9 * kWindow}, now_).size(), kWindow / kChunk);
}

TEST_F(Reconciling, AFloodOfOutputTakesTurnsWithAQuietAttempt) {
  restart_with({{{1}, running(100 * kWindow)}, {{2}, running()}});
  welcome({{{1}}, {{2}}});
  EXPECT_EQ(observe(2, finished(7)), "");
  EXPECT_THAT(stored(1, 2 * kChunk), testing::HasSubstr("log 2 0+7, ended 2"));
}

TEST_F(Reconciling, ForgettingAnAttemptFreesItsPartOfTheWindow) {
  restart_with({{{1}, finished(2 * kWindow)}, {{2}, running()}});
  welcome({{{1}}, {{2}}});
  observe(2, running(7));
  EXPECT_EQ(forget(1), "forget 1, log 2 0+7");
}

TEST_F(Reconciling, AServerThatWasTakenOverFromIsNotObeyed) {
  restart_with({{{1}, running()}});
  connect();
  EXPECT_EQ(receive(message::Welcome{"ours", 6, {{{1}}}}), "store 6, started 1");
  EXPECT_EQ(welcome(), "hang up");
  EXPECT_EQ(start(2), "");
}

TEST_F(Reconciling, AnotherInstallationCountsItsOwnEpochs) {
  connect();
  EXPECT_EQ(receive(message::Welcome{"another", 1}), "store 1");
}

TEST_F(Reconciling, AFinalRefusalEndsTheAgentOnceNothingRuns) {
  restart_with({{{1}, running()}});
  EXPECT_EQ(receive(message::Refused{.reason = "revoked"}), "hang up");
  observe(1, finished());
  EXPECT_EQ(receive(message::Refused{.reason = "busy", .retry = true}), "hang up");
  EXPECT_EQ(receive(message::Refused{.reason = "revoked"}), "exit: revoked");
}

TEST_F(Reconciling, AnOrphanEndsAfterBothItsServerAndItsLastAttemptAreGone) {
  welcome();
  EXPECT_EQ(agent_.deadline(), std::nullopt);
  start(1);
  agent_.disconnected(now_);
  EXPECT_EQ(agent_.deadline(), std::nullopt);

  now_ += 5h;
  observe(1, finished());
  EXPECT_EQ(agent_.deadline(), now_ + 10min);
  EXPECT_EQ(show(agent_.time_passed(now_ + 9min)), "");
  EXPECT_THAT(show(agent_.time_passed(now_ + 10min)), testing::StartsWith("exit: "));
}

TEST_F(Reconciling, OnlyAWelcomePutsOffAnOrphansEnd) {
  now_ += 5min;
  connect();
  agent_.disconnected(now_);
  EXPECT_EQ(agent_.deadline(), kStart + 10min);
  welcome();
  agent_.disconnected(kStart + 1h);
  EXPECT_EQ(agent_.deadline(), kStart + 1h + 10min);
  EXPECT_EQ(Reconciler({}, now_).deadline(), std::nullopt);
}

}  // namespace
}  // namespace weir::agent
