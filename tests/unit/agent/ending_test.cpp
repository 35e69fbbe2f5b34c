#include <fcntl.h>

#include <csignal>
#include <thread>

#include "agent/node.hpp"

namespace weir::agent {
namespace {

using Ends = NodeTest;
WEIR_WITH_AND_WITHOUT_CGROUPS(Ends);

TEST_P(Ends, AStopLeavesNothingOfAJobThatDaemonisesAndIgnoresTheWarning) {
  message::Start start = script(kStubborn);
  start.grace = 50ms;
  const auto processes = start_and_list(std::move(start), 3);
  const Time asked = steady_now();
  runner_->request(kAttempt, Request::Stop);
  EXPECT_EQ(await_end(), (Outcome{.ending = Ending::Stopped, .exit_code = 137}));
  EXPECT_GE(seen_[kAttempt].end->at - asked, 50ms);
  EXPECT_FALSE(any_alive(processes));
}

TEST_P(Ends, EveryProcessIsWarnedAndKeepsItsGraceAfterTheMainOneHasGone) {
  message::Start start = script("setsid sh rank & echo $$; wait");
  start.signal = Signal::Usr1;
  // A fork has its parent's trap for a moment, and would swallow the signal, so the child speaks for itself.
  scratch_.write("rank",
                 "trap 'until [ -e go ]; do :; done; echo saved; exit' USR1\n"
                 "sh -c 'echo $PPID; exec sleep 600' & wait");
  start_and_list(std::move(start), 2);

  runner_->request(kAttempt, Request::Stop);
  await([&] { return !os::find_process(record().command->pid); });
  EXPECT_FALSE(seen_[kAttempt].end);
  scratch_.write("go", "");
  EXPECT_EQ(await_end(), (Outcome{.ending = Ending::Stopped, .exit_code = 128 + SIGUSR1}));
  EXPECT_THAT(log(), testing::EndsWith("saved\n"));
}

TEST_P(Ends, RepeatingAStopDoesNotExtendTheGrace) {
  message::Start start = script(kStubborn);
  start.grace = 100ms;
  start_and_list(std::move(start), 3);
  await([&] {
    runner_->request(kAttempt, Request::Stop);
    return seen_[kAttempt].end.has_value();
  });
}

TEST_P(Ends, AKillCutsTheGraceShort) {
  const auto processes = start_and_list(script(kStubborn), 3);
  runner_->request(kAttempt, Request::Stop);
  runner_->request(kAttempt, Request::Kill);
  EXPECT_EQ(await_end().ending, Ending::Stopped);
  EXPECT_FALSE(any_alive(processes));
}

TEST_P(Ends, ASuspendedJobIsWokenToTakeItsWarning) {
  os::send_signal(start_and_list(script("echo $$; exec sleep 600"), 1).front(), SIGSTOP);
  runner_->request(kAttempt, Request::Stop);
  EXPECT_EQ(await_end().exit_code, 128 + SIGTERM);
}

TEST_P(Ends, AStopIsNotLostHoweverSoonItComes) {
  // The first meets the account lookup, the next a supervisor that is not up, the rest a starting command.
  for (std::int64_t number = 0; number < 30; ++number) {
    message::Start start = job({"sleep", "600"});
    start.attempt = {number};
    runner_->start(std::move(start));
    std::this_thread::sleep_for(std::chrono::microseconds(100 * number));
    runner_->request({number}, Request::Stop);
    EXPECT_EQ(await_end({number}).ending, Ending::Stopped);
  }
}

TEST_P(Ends, TheTimeLimitSendsTheJobsOwnSignal) {
  message::Start start = job({"sleep", "600"});
  start.warn_after = 30ms;
  start.signal = Signal::Int;
  EXPECT_EQ(run(start), (Outcome{.ending = Ending::TimeLimit, .exit_code = 128 + SIGINT}));
  EXPECT_GE(seen_[kAttempt].end->at - *seen_[kAttempt].started_at, 30ms);
}

TEST_P(Ends, LeftoversAreKilledAndDoNotChangeTheOutcome) {
  message::Start start =
      script("trap '' TERM; mkfifo go; setsid sleep 600 & echo $!; read line < go; exit 4");
  const auto processes = start_and_list(std::move(start), 1);
  must(os::open_file(scratch_ / "go", O_WRONLY));
  EXPECT_EQ(await_end(), (Outcome{.ending = Ending::Exited, .exit_code = 4}));
  EXPECT_FALSE(any_alive(processes));
}

TEST_P(Ends, ALeftoverThatIsFlushingGetsToFinish) {
  run(script("mkfifo pipe; cat pipe & exec > pipe; echo flushed"));
  EXPECT_EQ(log(), "flushed\n");
}

TEST_P(Ends, AProcessThatKeepsForkingAndExitingIsCaught) {
  scratch_.write("hop", "[ -e hop ] && sh hop &");
  start_and_list(script("setsid sh hop; echo $$; exec sleep 600"), 1);
  runner_->request(kAttempt, Request::Kill);
  EXPECT_EQ(await_end().ending, Ending::Stopped);
}

TEST_P(Ends, AJobThatKillsItsOwnGroupSparesTheSupervisor) {
  EXPECT_EQ(run(script("kill -9 0")),
            (Outcome{.ending = Ending::Exited, .exit_code = 137, .message = "killed by SIGKILL"}));
}

TEST_P(Ends, ASignalMeantForTheAgentDoesNotEndTheSupervisor) {
  EXPECT_EQ(run(script("kill -TERM $PPID; kill -HUP $PPID; exit 5")).exit_code, 5);
}

}  // namespace
}  // namespace weir::agent
