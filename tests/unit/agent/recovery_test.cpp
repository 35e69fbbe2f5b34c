#include <fcntl.h>

#include <csignal>

#include "agent/node.hpp"
#include "os/process.hpp"

namespace weir::agent {
namespace {

using testing::IsEmpty;

class Recovery : public NodeTest {
 protected:
  void leave_record(const Record& record) const {
    must(write_record(state_.path_of(kAttempt, AttemptFile::Record), record));
  }

  void await_exit(const os::Process& process) {
    await([&] { return !any_alive({process}); });
  }

  /// A job that says "done" and exits with 6 once it is released.
  os::Process start_held_job() {
    return start_and_list(script("mkfifo go; echo $$; read line < go; echo done; exit 6"), 1).front();
  }
  void release_job() const { must(os::open_file(scratch_ / "go", O_WRONLY)); }
};
WEIR_WITH_AND_WITHOUT_CGROUPS(Recovery);

TEST_P(Recovery, ARunningJobIsAdoptedUndisturbed) {
  const os::Process process = start_held_job();
  const Progress before = seen_[kAttempt];
  start_agent();
  EXPECT_EQ(seen_.at(kAttempt).started_at, before.started_at);
  EXPECT_EQ(seen_.at(kAttempt).log_size, before.log_size);

  release_job();
  EXPECT_EQ(await_end(), (Outcome{.ending = Ending::Exited, .exit_code = 6}));
  EXPECT_EQ(log(), fmt::format("{}\ndone\n", process.pid));
}

TEST_P(Recovery, AJobThatEndedWithoutAnAgentKeepsItsExitCodeAndTimes) {
  start_held_job();
  const std::optional<Time> started_at = seen_[kAttempt].started_at;
  const os::Process watcher = supervisor();
  runner_.reset();
  release_job();
  await_exit(watcher);
  const Time ended_by = steady_now();

  start_agent();
  EXPECT_EQ(await_end().exit_code, 6);
  EXPECT_EQ(seen_[kAttempt].started_at, started_at);
  EXPECT_LE(seen_[kAttempt].end->at, ended_by);
}

TEST_P(Recovery, AStopCountsEvenIfTheAgentDiesBeforeItIsRead) {
  start_held_job();
  const os::Process watcher = supervisor();
  os::send_signal(watcher, SIGSTOP);
  runner_->request(kAttempt, Request::Stop);
  start_agent();
  os::send_signal(watcher, SIGCONT);
  EXPECT_EQ(await_end().ending, Ending::Stopped);
}

TEST_P(Recovery, AnAgentThatDiesRightAfterSpawningLeavesAJobThatRunsOnce) {
  runner_.reset();
  const message::Start start = script("echo ran");
  {
    Supervisors supervisors(loop_, state_);
    must(launch(state_, supervisors, start, must(os::find_account(start.account)), GetParam()));
  }
  start_agent();
  EXPECT_EQ(await_end().exit_code, 0);
  EXPECT_EQ(log(), "ran\n");
}

TEST_P(Recovery, WhatNeverStartedIsDroppedAndSoAreFilesWithoutARecord) {
  leave_record({.boot = state_.boot(), .directory = state_.key()});
  scratch_.write("state/attempts/8.record", "");
  scratch_.write("state/attempts/9.log", "half forgotten");
  start_agent();
  EXPECT_TRUE(seen_.empty());
  EXPECT_THAT(must(os::list_directory(state_.attempts_path())), IsEmpty());
}

TEST_P(Recovery, ADamagedRecordIsPutDownToAPowerCutAndNeverRunAgain) {
  scratch_.write("state/attempts/7.record", "nonsense");
  start_agent();
  EXPECT_EQ(await_end().ending, Ending::Rebooted);
}

TEST_P(Recovery, AKilledSupervisorsJobIsLostOnlyOnceItIsGone) {
  const auto processes = start_and_list(script(kStubborn), 3);
  os::send_signal(supervisor(), SIGKILL);
  EXPECT_EQ(await_end(), (Outcome{.ending = Ending::Lost, .message = "its supervisor died"}));
  EXPECT_FALSE(any_alive(processes));
}

TEST_P(Recovery, TheNextAgentCleansUpAfterASupervisorThatDiedMeanwhile) {
  const auto processes =
      start_and_list(script("(env -i sleep 600 & echo $!); echo $$; exec env -i sleep 600"), 2);
  runner_.reset();
  must(os::end_process(supervisor().pid, SIGKILL, os::kPatience));
  start_agent();
  EXPECT_EQ(await_end().ending, Ending::Lost);
  EXPECT_FALSE(any_alive(processes));
}

TEST_P(Recovery, AStrangerWithARecordedProcessIdIsLeftAlone) {
  const int stranger = must(os::spawn_daemon({.command = {"sleep", "600"}, .log_file = "/dev/null"}));
  const Sighting now{.pid = stranger, .at = Moment::now()};
  const Sighting earlier{.pid = stranger, .at = {.uptime = os::find_process(stranger)->started - 1s}};
  const std::vector<Record> records{
      {.boot = state_.boot(), .directory = state_.key(), .supervisor = earlier, .command = earlier},
      {.boot = "an earlier boot", .directory = state_.key(), .supervisor = now, .command = now},
      {.boot = state_.boot(), .directory = "the original of a copy", .supervisor = now, .command = now},
  };
  for (const Record& each : records) {
    leave_record(each);
    must(halt(state_.path()));
    start_agent();
    EXPECT_EQ(await_end().ending, each.boot == state_.boot() ? Ending::Lost : Ending::Rebooted);
    EXPECT_TRUE(os::is_alive(stranger));
  }
  must(os::end_process(stranger, SIGKILL, os::kPatience));
}

TEST_P(Recovery, TimesFromAnEarlierBootComeFromTheWallClock) {
  const Moment an_hour_ago{.wall = os::now() - 1h, .uptime = 9000h};
  leave_record({.boot = "an earlier boot", .conclusion = Conclusion{.at = an_hour_ago}});
  start_agent();
  const Duration ago = steady_now() - seen_.at(kAttempt).end.value().at;
  EXPECT_LT(std::chrono::abs(ago - 1h), 1min);
}

TEST_P(Recovery, HaltingLeavesNoProcessAndALostAttempt) {
  auto processes = start_and_list(script(kStubborn), 3);
  processes.push_back(supervisor());
  os::send_signal(supervisor(), SIGSTOP);
  runner_.reset();

  must(halt(state_.path()));
  EXPECT_FALSE(any_alive(processes));
  EXPECT_TRUE(halt(state_.path()));
  start_agent();
  EXPECT_EQ(await_end().ending, Ending::Lost);
}

TEST(Halt, OfANodeThatNeverWasCreatesNothing) {
  const os::Scratch scratch;
  EXPECT_TRUE(halt(scratch / "absent"));
  EXPECT_THAT(must(os::list_directory(scratch.path())), IsEmpty());
}

}  // namespace
}  // namespace weir::agent
