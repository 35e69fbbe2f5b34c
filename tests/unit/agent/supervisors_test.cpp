#include <csignal>

#include "agent/node.hpp"
#include "os/process.hpp"

namespace weir::agent {
namespace {

constexpr AttemptId kNext{8};

/// A spare is dismissed only from the loop, which these do not run between two attempts. With its account
/// known, the second is launched at once.
class Reuse : public NodeTest {
 protected:
  message::Start next(const std::string& text) const {
    message::Start start = script(text);
    start.attempt = kNext;
    return start;
  }

  int supervisor_of(AttemptId id) const {
    return must(read_record(state_.path_of(id, AttemptFile::Record))).value().supervisor.value().pid;
  }
};

TEST_P(Reuse, TheNextAttemptHasTheSameSupervisorAndNothingOfTheLast) {
  message::Start first = script("echo first; exit 3");
  first.environment["SECRET"] = "swordfish";
  first.umask = {.bits = 077};
  EXPECT_EQ(run(std::move(first)).exit_code, 3);
  EXPECT_EQ(run(next("echo \"[$SECRET]\"; umask; ls /proc/$$/fd")).exit_code, 0);
  EXPECT_EQ(supervisor_of(kNext), supervisor_of(kAttempt));
  EXPECT_EQ(log(kAttempt), "first\n");
  EXPECT_EQ(log(kNext), "[]\n0022\n0\n1\n2\n");
}

TEST_P(Reuse, AGangsSupervisorServesNoOther) {
  message::Start gang = script("true");
  gang.is_gang = true;
  run(std::move(gang));
  run(next("true"));
  EXPECT_NE(supervisor_of(kNext), supervisor_of(kAttempt));
}

TEST_P(Reuse, ASupervisorThatItsJobHasChangedServesNoOther) {
  EXPECT_EQ(run(script("prlimit --pid $PPID --nofile=64:64")).exit_code, 0);
  run(next("true"));
  EXPECT_NE(supervisor_of(kNext), supervisor_of(kAttempt));
}

TEST_P(Reuse, ASpareThatHasDiedIsPassedOver) {
  run(script("true"));
  must(os::end_process(supervisor_of(kAttempt), SIGKILL, os::kPatience));
  EXPECT_EQ(run(next("exit 4")).exit_code, 4);
}

TEST_P(Reuse, ASpareEndsWhenNoAttemptComesEvenIfItIsStopped) {
  run(script("true"));
  const os::Process spare = supervisor();
  os::send_signal(spare, SIGSTOP);
  await([&] { return !any_alive({spare}); });
  EXPECT_FALSE(any_alive({spare}));
}

TEST_P(Reuse, AHaltAsksASupervisorThatAnEndedAttemptStillNames) {
  run(script("true"));
  // Only its supervisor can find this process where there are no cgroups.
  runner_->start(next("(setsid env -i sh -c 'echo $$; exec sleep 600' &); exec sleep 600"));
  await([&] { return log(kNext).ends_with('\n'); });
  const auto hidden = os::find_process(static_cast<int>(parse_integer(trim(log(kNext))).value())).value();
  ASSERT_EQ(supervisor_of(kNext), supervisor_of(kAttempt));
  runner_.reset();
  must(halt(state_.path()));
  EXPECT_FALSE(any_alive({hidden}));
}

WEIR_WITH_AND_WITHOUT_CGROUPS(Reuse);

}  // namespace
}  // namespace weir::agent
