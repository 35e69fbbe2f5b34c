#include "sim/world_fixture.hpp"

namespace weir::sim {
namespace {

using testing::Contains;
using testing::HasSubstr;

using Running = WorldTest;

TEST_F(Running, JobsThatEndWhileTheServerIsAwayKeepTheirOwnCodesAndTimes) {
  own({.lost_after = {1min}});
  join("box", 200);
  std::vector<JobId> ids;
  for (int count = 0; count < 200; ++count)
    ids.push_back(submit(1, {.runs_for = 1min * (count + 1), .exit_code = count % 7, .output = 100}));
  ASSERT_TRUE(reaches(ids.back(), JobState::Running));

  restart_server(100min);
  ASSERT_TRUE(world.run_until([&] { return state().jobs.empty(); }, 5h));
  for (int count = 0; count < 200; ++count) {
    const std::vector<Attempt>& attempts = job(ids[count]).attempts;
    ASSERT_EQ(attempts.size(), 1);
    EXPECT_EQ(attempts[0].exit_code, count % 7);
    EXPECT_LT(abs(*attempts[0].ended_at - *attempts[0].started_at() - 1min * (count + 1)), 100ms);
  }
}

TEST_F(Running, AStaleAttemptIsKilledOnReconnectionAndItsReportIgnored) {
  own({.lost_after = {1min}});
  Machine& first = join("first", 1);
  const JobId id = submit(1, {.runs_for = 1h}, {.retries = 1});
  ASSERT_TRUE(reaches(id, JobState::Running));
  join("second", 1);
  first.set_isolated(true);
  world.run_for(5min);
  ASSERT_EQ(job(id).attempts.size(), 2);
  EXPECT_EQ(job(id).attempts[0].cause, Cause::NodeLost);
  EXPECT_EQ(world.stage.running.size(), 2);

  const JobId next = submit(1);
  first.set_isolated(false);
  ASSERT_TRUE(reaches(next, JobState::Running, 1min));
  EXPECT_FALSE(world.stage.running.contains(job(id).attempts[0].ranks[0].id));
  EXPECT_EQ(job(id).state, JobState::Running);
  EXPECT_EQ(job(id).attempts[0].exit_code, std::nullopt);
  EXPECT_TRUE(reaches(id, JobState::Succeeded));
}

TEST_F(Running, AJobWithoutRetriesDoesNotRunAgainWhenItsStaticNodeIsLost) {
  own({.lost_after = {1min}});
  Machine& first = join("first", 1);
  const JobId id = submit(1, {.runs_for = 1h});
  ASSERT_TRUE(reaches(id, JobState::Running));
  join("second", 1);
  first.set_isolated(true);

  ASSERT_TRUE(reaches(id, JobState::Failed, 61s));
  EXPECT_EQ(job(id).conclusion.value().cause, Cause::NodeLost);
  EXPECT_EQ(node_status("first").state, NodeState::Unreachable);
}

TEST_F(Running, SilenceCountsOnlyWhileTheServerIsUp) {
  own({.lost_after = {5min}});
  Machine& box = join("box", 1);
  const JobId id = submit(1, {.runs_for = 10h});
  ASSERT_TRUE(reaches(id, JobState::Running));
  box.set_isolated(true);
  restart_server(3h);
  world.run_for(4min);
  box.set_isolated(false);
  EXPECT_TRUE(reaches(id, JobState::Succeeded, 10h));
}

TEST_F(Running, WhenMostOfAGroupFallsSilentItGetsFarLongerAndRaisesAnError) {
  own({.lost_after = {5min}});
  for (const char* name : {"a", "b", "c", "d"}) join(name, 1);
  const JobId id = submit(1, {.runs_for = 10h});
  ASSERT_TRUE(reaches(id, JobState::Running));
  for (Machine& machine : world.machines()) machine.set_isolated(machine.name() != "d");

  world.run_for(59min);
  EXPECT_EQ(job(id).state, JobState::Running);
  EXPECT_THAT(group_status("owned").errors, Contains(HasSubstr("fell silent together")));
  EXPECT_TRUE(reaches(id, JobState::Failed, 2min));
}

TEST_F(Running, AStartThatNeverArrivedIsSentAgainAndUsesNoRetry) {
  own();
  Machine& box = join("box", 1);
  box.set_isolated(true);
  const JobId id = submit(1);
  ASSERT_EQ(job(id).state, JobState::Starting);
  box.set_isolated(false);
  ASSERT_TRUE(reaches(id, JobState::Succeeded));
  EXPECT_EQ(job(id).attempts.size(), 1);
}

TEST_F(Running, AfterARebootAStartIsNotSentAgainSinceItMayHaveRun) {
  own();
  Machine& box = join("box", 1);
  box.power_off();
  const JobId id = submit(1);
  box.power_on();
  ASSERT_TRUE(reaches(id, JobState::Failed));
  EXPECT_EQ(job(id).conclusion.value().message, "node box restarted");
}

TEST_F(Running, AJobIsCancelledAndItsGpuFreedOnlyOnceItsProcessIsGone) {
  own();
  join("box", 1);
  const JobId stubborn = submit(1, {.runs_for = 1h, .ignores_signal = true});
  const JobId next = submit(1);
  ASSERT_TRUE(reaches(stubborn, JobState::Running));
  world.cancel(stubborn).value();
  world.run_for(29s);
  EXPECT_EQ(job(stubborn).state, JobState::Stopping);
  EXPECT_EQ(job(next).state, JobState::Queued);

  ASSERT_TRUE(reaches(stubborn, JobState::Cancelled, 2s));
  EXPECT_EQ(job(next).state, JobState::Starting);
}

TEST_F(Running, ACancellationReachesANodeThatWasAwayAtTheTime) {
  own();
  Machine& box = join("box", 1);
  const JobId id = submit(1, {.runs_for = 1h}, {.retries = 3});
  ASSERT_TRUE(reaches(id, JobState::Running));
  box.kill_agent();
  world.cancel(id).value();
  restart_server(1min);
  box.start_agent();
  ASSERT_TRUE(reaches(id, JobState::Cancelled, 1min));
  EXPECT_EQ(job(id).attempts.size(), 1);
}

TEST_F(Running, FailuresAreRetriedButTimeLimitsAreNot) {
  own();
  join("box", 2);
  const JobId failing = submit(1, {.exit_code = 3}, {.retries = 2});
  const JobId slow = submit(1, {.runs_for = 1h}, {.time_limit = Timeout{10min}, .retries = 2});
  ASSERT_TRUE(reaches(failing, JobState::Failed));
  ASSERT_TRUE(reaches(slow, JobState::Failed));
  EXPECT_EQ(job(failing).attempts.size(), 3);
  EXPECT_EQ(job(slow).attempts.size(), 1);
  EXPECT_EQ(job(slow).conclusion.value().cause, Cause::TimeLimit);
}

TEST_F(Running, AGraceThatIsAskedForComesBeforeTheTimeLimit) {
  own();
  join("box", 2);
  const Script stubborn{.runs_for = 1h, .ignores_signal = true};
  const JobId asked = submit(1, stubborn, {.time_limit = Timeout{10min}, .grace = 20s});
  const JobId plain = submit(1, stubborn, {.time_limit = Timeout{10min}});
  ASSERT_TRUE(reaches(plain, JobState::Failed));
  const auto seconds_run = [&](JobId id) {
    const Attempt& attempt = job(id).attempts.at(0);
    return std::chrono::round<std::chrono::seconds>(*attempt.ended_at - *attempt.started_at()).count();
  };
  EXPECT_EQ(seconds_run(asked), 600);
  EXPECT_EQ(seconds_run(plain), 630);
}

TEST_F(Running, AnUrgentWholeNodeJobIsNotStarvedByAStreamOfSmallOnes) {
  own();
  join("box", 8);
  for (int count = 0; count < 100; ++count) {
    submit(1, {.runs_for = 1h}, {.preemptible = false});
    if (count < 8) world.run_for(7min);
  }
  const JobId urgent = submit(8, {}, {.priority = 200});
  world.run_for(30min);
  EXPECT_EQ(wait_of({.submission = {100}}).reason, WaitReason::Priority);
  EXPECT_TRUE(reaches(urgent, JobState::Running, 30min));
}

TEST_F(Running, ADrainedNodeFinishesItsJobAndGetsNoOther) {
  own();
  join("box", 2);
  const JobId first = submit(1);
  world.set_drained("box", true).value();
  const JobId second = submit(1);
  ASSERT_TRUE(reaches(first, JobState::Succeeded));
  EXPECT_EQ(wait_of(second).reason, WaitReason::NodesUnavailable);

  world.set_drained("box", false).value();
  EXPECT_TRUE(reaches(second, JobState::Succeeded));
}

TEST_F(Running, WaitingJobsFailWhenTheirUserLosesItsAccount) {
  own();
  join("box", 1);
  const JobId running = submit(1, {.exit_code = 1}, {.retries = 1});
  const JobId waiting = submit(1);
  world.apply({declare(std::string(World::kUser), UserSpec{.admin = true})}).value();
  EXPECT_EQ(job(waiting).conclusion.value().cause, Cause::StartFailed);
  ASSERT_TRUE(reaches(running, JobState::Failed));
  EXPECT_EQ(job(running).attempts.size(), 1);
}

}  // namespace
}  // namespace weir::sim
