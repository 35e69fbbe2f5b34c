#pragma once

#include <sys/stat.h>

#include <functional>
#include <map>
#include <optional>
#include <string>

#include <gmock/gmock.h>

#include "agent/agent.hpp"
#include "agent/run_until.hpp"
#include "agent/runner.hpp"
#include "model/text.hpp"
#include "os/scratch.hpp"

namespace weir::agent {

using os::must;

inline constexpr AttemptId kAttempt{7};

/// A state directory with a runner and real supervisors, all halted after the test.
class NodeTest : public testing::TestWithParam<Containment> {
 protected:
  void SetUp() override {
    if (GetParam() == Containment::CgroupsIfPossible && !state_.cgroup()) GTEST_SKIP() << "needs cgroups";
    ::chmod(scratch_.path().c_str(), 0755);
    start_agent();
  }

  void TearDown() override {
    runner_.reset();
    must(halt(state_.path()));
    EXPECT_FALSE(state_.cgroup() && os::exists(state_.cgroup()->path()));
  }

  void start_agent() {
    runner_.emplace(loop_, state_, GetParam(),
                    [this](AttemptId id, const Progress& progress) { seen_[id] = progress; });
    seen_ = must(runner_->recover());
  }

  message::Start job(std::vector<std::string> command) const {
    static const std::string kAccount = must(os::current_account_name());
    return {.attempt = kAttempt,
            .command = std::move(command),
            .account = kAccount,
            .directory = scratch_.path(),
            .grace = 1h,
            .log_limit = mebibytes(1)};
  }
  message::Start script(const std::string& text) const { return job({"sh", "-c", text}); }

  void await(const std::function<bool()>& holds) { run_until(loop_, holds); }

  Outcome await_end(AttemptId id = kAttempt) {
    await([&] { return seen_[id].end.has_value(); });
    return seen_[id].end->outcome;
  }

  Outcome run(message::Start start) {
    const AttemptId id = start.attempt;
    runner_->start(std::move(start));
    return await_end(id);
  }

  /// Starts a job that prints `count` process ids, a line each, when it is ready.
  std::vector<os::Process> start_and_list(message::Start start, int count) {
    runner_->start(std::move(start));
    await([&] { return seen_[kAttempt].started_at && std::ranges::count(log(), '\n') >= count; });
    std::vector<os::Process> processes;
    const std::string listing = log();
    for (const std::string_view line : split(trim(listing), '\n')) {
      processes.push_back(os::find_process(static_cast<int>(parse_integer(line).value())).value());
    }
    return processes;
  }

  /// As much of the log as the runner has reported.
  std::string log(AttemptId id = kAttempt) {
    return seen_[id].log_size == 0 ? "" : runner_->read_log(id, 0, seen_[id].log_size);
  }

  Record record() const { return must(read_record(state_.path_of(kAttempt, AttemptFile::Record))).value(); }
  os::Process supervisor() const { return os::find_process(record().supervisor.value().pid).value(); }

  static bool any_alive(const std::vector<os::Process>& processes) {
    return std::ranges::any_of(processes, [](const os::Process& process) {
      const auto present = os::find_process(process.pid);
      return present && present->started == process.started;
    });
  }

  /// Lists three processes that ignore SIGTERM: the main one, a child, and a daemon in its own session.
  static constexpr const char* kStubborn =
      "trap '' TERM; sleep 600 & echo $!; (setsid sh -c 'echo $$; exec sleep 600' &); echo $$; wait";

  os::Scratch scratch_;
  StateDirectory state_ = must(StateDirectory::open(scratch_ / "state"));
  net::EventLoop loop_;
  std::optional<Runner> runner_;
  std::map<AttemptId, Progress> seen_;
};

#define WEIR_WITH_AND_WITHOUT_CGROUPS(Suite)                                                            \
  INSTANTIATE_TEST_SUITE_P(Node, Suite,                                                                 \
                           testing::Values(Containment::CgroupsIfPossible, Containment::SubreaperOnly), \
                           [](const auto& each) { return each.index == 0 ? "Cgroups" : "Subreaper"; })

}  // namespace weir::agent
