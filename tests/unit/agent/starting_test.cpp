#include <unistd.h>

#include "agent/node.hpp"

namespace weir::agent {
namespace {

using testing::HasSubstr;

class Starting : public NodeTest {
 protected:
  void expect_start_failure(message::Start start, std::optional<int> exit_code, const std::string& cause) {
    const Outcome outcome = run(std::move(start));
    EXPECT_EQ(outcome.ending, Ending::StartFailed);
    EXPECT_EQ(outcome.exit_code, exit_code);
    EXPECT_THAT(outcome.message, HasSubstr(cause));
    EXPECT_EQ(log(), "weir: " + outcome.message + "\n");
    EXPECT_EQ(seen_[kAttempt].started_at, std::nullopt);
    runner_->forget(kAttempt);
    seen_.clear();
  }
};
WEIR_WITH_AND_WITHOUT_CGROUPS(Starting);

TEST_P(Starting, AJobLeavesItsOutputAndExitCodeAndOnceForgottenNothing) {
  EXPECT_EQ(run(script("echo out; echo err >&2; exit 3")),
            (Outcome{.ending = Ending::Exited, .exit_code = 3}));
  EXPECT_EQ(log(), "out\nerr\n");
  EXPECT_LE(seen_[kAttempt].started_at.value(), seen_[kAttempt].end->at);
  EXPECT_FALSE(state_.cgroup() && os::exists(state_.cgroup_of(kAttempt)->path()));
  runner_->forget(kAttempt);
  EXPECT_THAT(must(os::list_directory(state_.attempts_path())), testing::IsEmpty());
}

TEST_P(Starting, AJobStartsClean) {
  message::Start start = script("cat; umask; pwd; ls /proc/$$/fd; echo $WORD $USER $HOME");
  start.environment = {{"WORD", "hello"}, {"USER", "impostor"}, {"HOME", "/given"}};
  const std::string account = start.account;
  run(std::move(start));
  EXPECT_EQ(log(), fmt::format("0022\n{}\n0\n1\n2\nhello {} /given\n", scratch_.path(), account));
}

TEST_P(Starting, ACommandIsFoundInTheJobsOwnPathAndSeesNoShell) {
  scratch_.write("mine", "#!/bin/sh\necho \"$1\"", 0755);
  message::Start start = job({"mine", "$HOME; *"});
  start.environment["PATH"] = "/absent:" + scratch_.path();
  run(std::move(start));
  EXPECT_EQ(log(), "$HOME; *\n");
}

TEST_P(Starting, TheEnvironmentReachesNeitherTheDiskNorTheSupervisorsListing) {
  message::Start start = script("echo $$; sleep 600");
  start.environment["SECRET"] = "swordfish";
  start_and_list(std::move(start), 1);
  for (const std::string& path :
       {state_.path_of(kAttempt, AttemptFile::Record), fmt::format("/proc/{}/cmdline", supervisor().pid),
        fmt::format("/proc/{}/environ", supervisor().pid)}) {
    EXPECT_THAT(must(os::read_file(path)), testing::Not(HasSubstr("swordfish")));
  }
}

TEST_P(Starting, SupervisorAndJobHaveCgroupsOfTheirOwnUnlessThoseAreOff) {
  const auto processes = start_and_list(script("echo $$; exec sleep 600"), 1);
  const auto cgroup_of = [](int pid) { return must(os::read_file(fmt::format("/proc/{}/cgroup", pid))); };
  if (GetParam() == Containment::SubreaperOnly) {
    EXPECT_EQ(cgroup_of(processes[0].pid), cgroup_of(::getpid()));
  } else {
    EXPECT_THAT(cgroup_of(processes[0].pid), HasSubstr(state_.key() + "/attempt-7\n"));
    EXPECT_THAT(cgroup_of(supervisor().pid), HasSubstr(state_.key() + "/supervisors\n"));
  }
}

TEST_P(Starting, ACommandThatCannotRunFailsAsInAShell) {
  expect_start_failure(job({"no-such-command"}), 127, "command not found");
  expect_start_failure(job({"./absent"}), 127, "no such file");
  expect_start_failure(job({scratch_.write("text", "")}), 126, "permission denied");
  expect_start_failure(job({scratch_.write("bare", "echo", 0755)}), 126, "#! line");
  expect_start_failure(job({}), std::nullopt, "empty");
}

TEST_P(Starting, AMissingDirectoryOrAccountIsNamed) {
  message::Start start = job({"true"});
  start.directory = scratch_ / "absent";
  expect_start_failure(start, std::nullopt, "cannot enter the directory " + start.directory);
  start.account = "no-such-account";
  expect_start_failure(start, std::nullopt, "cannot find the account \"no-such-account\"");
}

TEST_P(Starting, AJobRunsAsItsAccountAndCanReopenItsOutput) {
  if (::geteuid() != 0) GTEST_SKIP() << "needs root";
  const os::Account nobody = must(os::find_account("nobody"));
  message::Start start = script("echo $(id -u) $(id -ru) $(id -G) $LOGNAME > /dev/stdout");
  start.account = "nobody";
  run(std::move(start));
  EXPECT_EQ(log(), fmt::format("{0} {0} {1} nobody\n", nobody.uid, nobody.gid));
}

TEST_P(Starting, TheDirectoryIsEnteredAfterDroppingRoot) {
  if (::geteuid() != 0) GTEST_SKIP() << "needs root";
  message::Start start = job({"true"});
  start.account = "nobody";
  start.directory = state_.path();
  expect_start_failure(start, std::nullopt, "permission denied");
}

TEST_P(Starting, AnAgentThatIsNotRootRefusesAnotherAccount) {
  Supervisors supervisors(loop_, state_);
  const bool is_root = ::geteuid() == 0;
  if (is_root) must(::seteuid(65534) == 0 ? Result<>() : os::fail_errno("become", "nobody"));
  const auto launched = launch(state_, supervisors, job({"true"}), {.name = "root", .uid = 0}, GetParam());
  if (is_root) std::ignore = ::seteuid(0);
  EXPECT_THAT(os::complaint(launched), HasSubstr("agent is not root"));
}

TEST_P(Starting, AFloodOfOutputIsCappedAndDoesNotHoldTheJobUp) {
  message::Start start = script("echo first; head -c 20000000 /dev/zero; echo last");
  start.log_limit = Bytes(4096);
  EXPECT_EQ(run(std::move(start)).exit_code, 0);
  EXPECT_LE(log().size(), 4096);
  EXPECT_THAT(log(), testing::AllOf(testing::StartsWith("first"), HasSubstr("left out"),
                                    testing::EndsWith("last\n")));
}

TEST_P(Starting, AFullDiskCostsTheLogButNotTheJob) {
  ASSERT_EQ(::symlink("/dev/full", state_.path_of(kAttempt, AttemptFile::Log).c_str()), 0);
  EXPECT_EQ(run(script("head -c 5000000 /dev/zero")), (Outcome{.ending = Ending::Exited, .exit_code = 0}));
}

TEST_P(Starting, ManyAttemptsAtOnceEachEndWithTheirOwnResult) {
  constexpr int kCount = 60;
  for (int number = 1; number <= kCount; ++number) {
    message::Start start = script(fmt::format("echo {0}; exit {0}", number));
    start.attempt = {number};
    runner_->start(std::move(start));
  }
  for (int number = 1; number <= kCount; ++number) {
    EXPECT_EQ(await_end({number}).exit_code, number);
    EXPECT_EQ(log({number}), fmt::format("{}\n", number));
  }
}

}  // namespace
}  // namespace weir::agent
