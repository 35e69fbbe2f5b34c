#include "agent/scripts.hpp"

#include <gmock/gmock.h>

#include "agent/agent.hpp"
#include "auth/crypto.hpp"
#include "os/clock.hpp"
#include "os/scratch.hpp"

namespace weir::agent {
namespace {

using os::must;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;

class RunningScripts : public testing::Test {
 protected:
  using Failures = std::vector<message::ScriptFailure>;

  void TearDown() override { must(halt(state_.path())); }

  /// Each step is taken by a new object, as if the agent had restarted.
  std::optional<message::Prepared> advance(const message::Prepare& order) {
    const auto download = [this](const LifecycleScript&) {
      ++downloads_;
      return remote_;
    };
    return Scripts(state_, {{"TRACE", scratch_ / "trace"}}, download).advance(order);
  }

  Failures run(const message::Prepare& order) {
    std::optional<message::Prepared> report;
    os::poll_until([&] { return (report = advance(order)).has_value(); }, os::kPatience);
    return report.value().failures;
  }

  /// Makes all that has run seem to have run in another boot.
  void reboot() {
    for (const std::string& name : must(os::list_directory(state_.scripts_path()))) {
      if (name.ends_with(".run"))
        must(os::replace_file(state_.scripts_path() + '/' + name, R"({"boot":"earlier"})"));
    }
  }

  std::string trace() const { return os::read_file(scratch_ / "trace").value_or(""); }

  static LifecycleScript traced(const std::string& name, int exit_code = 0,
                                OnError on_error = OnError::Terminate) {
    return {.name = name,
            .text = fmt::format("printf {} >>$TRACE; exit {}", name, exit_code),
            .on_error = on_error};
  }
  static auto failure_of(const std::string& script) { return Field(&message::ScriptFailure::script, script); }

  os::Scratch scratch_;
  StateDirectory state_ = must(StateDirectory::open(scratch_ / "state"));
  Result<std::string> remote_ = "printf remote >>$TRACE";
  int downloads_ = 0;
};

TEST_F(RunningScripts, OnlyContinueGoesOnAfterAFailure) {
  const Failures failures = run({.scripts = {traced("a"), traced("b", 1, OnError::Continue),
                                             traced("c", 2, OnError::StopSequence), traced("d")}});
  EXPECT_THAT(failures, ElementsAre(failure_of("b"), failure_of("c")));
  EXPECT_EQ(trace(), "abc");
}

TEST_F(RunningScripts, AFailureHasTheExitCodeAndTheEndOfTheOutput) {
  const Failures failures =
      run({.scripts = {{.name = "loud", .text = "seq 10000; echo no driver >&2; exit 3"}}});
  ASSERT_THAT(failures, ElementsAre(failure_of("loud")));
  EXPECT_THAT(failures[0].reason, testing::StartsWith("exit code 3; its last output: "));
  EXPECT_THAT(failures[0].reason, testing::EndsWith("10000\nno driver"));
  EXPECT_LT(failures[0].reason.size(), 700);
}

TEST_F(RunningScripts, NoShellReadsTheArguments) {
  run({.scripts = {{.name = "echo",
                    .text = "#!/bin/sh\nprintf '[%s]' \"$@\" >$TRACE",
                    .arguments = {"a b", "$(id)", ""}}}});
  EXPECT_EQ(trace(), "[a b][$(id)][]");
}

TEST_F(RunningScripts, OnlyARebootRunsAScriptAgainAndOnlyOneForEveryBoot) {
  message::Prepare order{.scripts = {traced("a"), traced("b")}};
  order.scripts[1].run_on = RunOn::EveryBoot;
  run(order);
  run(order);
  EXPECT_EQ(trace(), "ab");
  reboot();
  EXPECT_THAT(run(order), IsEmpty());
  EXPECT_EQ(trace(), "abb");
}

TEST_F(RunningScripts, AScriptThatARebootCutShortRunsAgain) {
  const message::Prepare order{
      .scripts = {{.name = "a", .text = "[ -e $TRACE ] || { echo >$TRACE; sleep 600; }"}}};
  EXPECT_FALSE(advance(order));
  ASSERT_TRUE(os::poll_until([&] { return !trace().empty(); }, os::kPatience));
  must(halt(state_.path()));
  reboot();
  EXPECT_THAT(run(order), IsEmpty());
}

TEST_F(RunningScripts, CachingDecidesWhetherARebootFetchesAgain) {
  message::Prepare order{.scripts = {{.name = "a", .location = "s3://b/k", .run_on = RunOn::EveryBoot}}};
  run(order);
  remote_ = "printf ,newer >>$TRACE";
  reboot();
  run(order);
  EXPECT_EQ(downloads_, 1);
  order.caching = Caching::RefreshOnReboot;
  reboot();
  run(order);
  EXPECT_EQ(trace(), "remoteremote,newer");
}

TEST_F(RunningScripts, AScriptRunsOnlyIfItsChecksumIsRight) {
  const Failures failures =
      run({.scripts = {{.name = "a",
                        .location = "s3://b/k",
                        .checksum = auth::sha256_hex("other"),
                        .on_error = OnError::Continue},
                       {.name = "b", .location = "s3://b/k", .checksum = auth::sha256_hex(*remote_)}}});
  ASSERT_THAT(failures, ElementsAre(failure_of("a")));
  EXPECT_THAT(failures[0].reason, HasSubstr(auth::sha256_hex(*remote_)));
  EXPECT_EQ(trace(), "remote");
}

TEST_F(RunningScripts, AFailedDownloadIsAFailureThatStands) {
  remote_ = fail(ErrorCode::Invalid, "no such key");
  const message::Prepare order{.scripts = {{.name = "a", .location = "s3://b/k"}}};
  EXPECT_EQ(run(order), (Failures{{"a", "no such key"}}));
  EXPECT_EQ(run(order), (Failures{{"a", "no such key"}}));
  EXPECT_EQ(downloads_, 1);
}

TEST_F(RunningScripts, AScriptThatHangsIsKilled) {
  EXPECT_EQ(run({.scripts = {{.name = "a", .text = "sleep 600"}}, .timeout = {100ms}}),
            (Failures{{"a", "it was killed after 100ms"}}));
}

}  // namespace
}  // namespace weir::agent
