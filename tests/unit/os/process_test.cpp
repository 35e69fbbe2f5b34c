#include "os/process.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <gmock/gmock.h>

#include "os/clock.hpp"
#include "os/process_table.hpp"
#include "os/scratch.hpp"
#include "os/signals.hpp"
#include "os/spawn.hpp"

namespace weir::os {
namespace {

using testing::HasSubstr;

Captured shell(const std::string& script) {
  return must(run_command({"sh", "-c", script}, kPatience));
}

TEST(RunCommand, GivesOutputErrorsAndExitCodeApart) {
  const Captured captured = shell("echo out; head -c 200000 /dev/zero >&2; exit 3");
  EXPECT_EQ(captured.output, "out\n");
  EXPECT_EQ(captured.errors.size(), 200'000);
  EXPECT_EQ(captured.exit_code, 3);
  EXPECT_EQ(shell("kill -9 $$").exit_code, 137);
}

TEST(RunCommand, KillsACommandThatTakesTooLong) {
  for (const std::string script : {"sleep 600", "exec >&- 2>&-; sleep 600"}) {
    EXPECT_THAT(complaint(run_command({"sh", "-c", script}, 50ms)), HasSubstr("did not finish in time"));
    EXPECT_EQ(::waitpid(-1, nullptr, WNOHANG), -1);
  }
}

TEST(RunCommand, SaysWhyACommandCannotRun) {
  EXPECT_THAT(complaint(run_command({"no-such-program"}, kPatience)), HasSubstr("command not found"));
  EXPECT_THAT(complaint(run_command({}, kPatience)), HasSubstr("empty"));
  EXPECT_THAT(complaint(run_command({"echo", std::string("a\0b", 3)}, kPatience)), HasSubstr("null"));
}

TEST(RunCommand, PassesOnNeitherDescriptorsNorSignalSettings) {
  const Fd careless(::dup(STDERR_FILENO));
  const BlockedSignals blocked;
  const auto before = std::signal(SIGPIPE, SIG_IGN);
  EXPECT_EQ(shell("ls /proc/$$/fd; :").output, "0\n1\n2\n");
  const Captured status = must(run_command({"grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"}, kPatience));
  // The C library keeps signals 32 and 33 to itself.
  EXPECT_THAT(status.output, testing::MatchesRegex("SigBlk:\t0+\nSigIgn:\t0+[01][08]0{7}\n"));
  std::signal(SIGPIPE, before);
}

TEST(OpenFilesLimit, IsRaisedForThisProcessAlone) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto check = [] {
    const rlimit low{.rlim_cur = 100, .rlim_max = 200};
    ::setrlimit(RLIMIT_NOFILE, &low);
    raise_open_files_limit();
    ::_exit(::sysconf(_SC_OPEN_MAX) == 200 && shell("ulimit -n").output == "100\n" ? 0 : 1);
  };
  EXPECT_EXIT(check(), testing::ExitedWithCode(0), "");
}

TEST(Daemon, RunsInItsOwnSessionAndIsNoChildOfTheCaller) {
  const Scratch scratch;
  const std::string log = scratch.write("log", "before\n");
  const int pid = must(spawn_daemon({.command = {"sh", "-c", "cat; echo $WORD $PWD >&2; exec sleep 600"},
                                     .environment = {{"WORD", "hello"}},
                                     .log_file = log}));

  EXPECT_EQ(find_process(pid).value().session, pid);
  EXPECT_EQ(::waitpid(-1, nullptr, WNOHANG), -1);
  EXPECT_TRUE(poll_until([&] { return read_file(log) == "before\nhello /\n"; }, kPatience));
  must(end_process(pid, SIGTERM, kPatience));
  EXPECT_FALSE(is_alive(pid));
}

TEST(Daemon, ThatCannotBeExecutedIsAnError) {
  const Scratch scratch;
  const auto spawned = spawn_daemon({.command = {scratch.write("text", "")}, .log_file = scratch / "log"});
  EXPECT_THAT(complaint(spawned), HasSubstr("permission denied"));
}

TEST(EndProcess, TimesOutOnASurvivorAndCountsAZombieAsGone) {
  const Child child = must(Child::spawn({.command = {"sleep", "600"}}));
  EXPECT_EQ(end_process(child.pid(), SIGCONT, 10ms).error().code, ErrorCode::Unavailable);
  EXPECT_TRUE(end_process(child.pid(), SIGKILL, kPatience));
  EXPECT_TRUE(end_process(child.pid(), SIGKILL, kPatience));
  EXPECT_EQ(exit_code_of(reap(child.pid())), 137);
}

TEST(ProcessTable, ASignalSparesALaterProcessWithTheSameId) {
  const Child child = must(Child::spawn({.command = {"sleep", "600"}}));
  const Process present = find_process(child.pid()).value();
  Process earlier = present;
  earlier.started -= 1s;
  send_signal(earlier, SIGKILL);
  send_signal(present, SIGTERM);
  EXPECT_EQ(exit_code_of(reap(child.pid())), 128 + SIGTERM);
}

TEST(ProcessTable, FindsDescendantsInAnyOrder) {
  std::set<int> pids{10};
  add_descendants({{.pid = 3, .parent = 20}, {.pid = 20, .parent = 10}, {.pid = 30, .parent = 1}}, pids);
  EXPECT_THAT(pids, testing::ElementsAre(3, 10, 20));
}

}  // namespace
}  // namespace weir::os
