// Gangs, preemption, dependencies and defaults, through the controller, the store and agents.

#include "control/estimates.hpp"
#include "sim/world_fixture.hpp"

namespace weir::sim {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

class Queueing : public WorldTest {
 protected:
  void set_pool(PoolSpec spec, const std::string& name = "default") {
    if (spec.node_groups.empty()) spec.node_groups = {"owned"};
    world.apply({declare(name, spec)}).value();
  }
  void set_workspace(const WorkspaceSpec& spec, const std::string& name = std::string(World::kUser)) {
    world.apply({declare(name, spec)}).value();
  }

  std::string refusal_of(JobSpec spec) {
    spec.command = Script{}.as_command();
    const Result<JobId> id = world.submit(spec);
    return id ? "accepted" : id.error().message;
  }

  std::vector<Cause> causes_of(JobId id) const {
    std::vector<Cause> causes;
    for (const Attempt& attempt : job(id).attempts) causes.push_back(attempt.cause.value());
    return causes;
  }

  const Submission& submission_of(JobId id) const { return *state().jobs.at(id).submission; }

  Estimate estimate_of(JobId id) {
    world.run_for(1s);
    world.forecast().value();
    return control::snapshot(state(), state().jobs.at(id)).estimate;
  }
};

TEST_F(Queueing, AGangFailsTogetherWithinItsGraceAndNamesTheRank) {
  own();
  for (const char* name : {"a", "b", "c", "d"}) join(name, 1);
  const JobId id =
      submit(1, {.runs_for = 1min, .exit_code = 1, .ignores_signal = true, .only_rank = 2}, {.nodes = 4});
  ASSERT_TRUE(reaches(id, JobState::Failed, 1min + 31s));
  EXPECT_EQ(job(id).conclusion->message, "rank 2 on c: exited with code 1");
  EXPECT_EQ(job(id).attempts.at(0).exit_code, 1);
  EXPECT_TRUE(world.stage.running.empty());
}

TEST_F(Queueing, ARankThatCompletesFreesItsNodeAndStopsNoOther) {
  own();
  join("a", 1);
  join("b", 1);
  const JobId gang = submit(1, {.only_rank = 0}, {.nodes = 2});
  ASSERT_TRUE(reaches(submit(1), JobState::Succeeded));
  restart_server(1min);
  EXPECT_EQ(job(gang).state, JobState::Running);
  EXPECT_TRUE(reaches(gang, JobState::Succeeded, 25h));
}

TEST_F(Queueing, AGangThatLosesARentedNodeRunsAgainAsInterruptedOnOneNewNode) {
  rent({.instance_types = {type_with("large", 4, "4.60")}, .max_nodes = 4, .scale_down_after = Timeout{10s}});
  const JobId id = submit(0, {.runs_for = 1h}, {.total_gpus = 12});
  ASSERT_TRUE(reaches(id, JobState::Running));
  world.cloud.reclaim(*world.cloud.billed().at(1));
  ASSERT_TRUE(reaches(id, JobState::Succeeded, 3h));
  EXPECT_THAT(causes_of(id), ElementsAre(Cause::Interrupted, Cause::Completed));
  EXPECT_EQ(world.cloud.servers().size(), 4) << "the survivors were kept while the new one booted";
}

TEST_F(Queueing, NothingIsRentedForPartOfAGang) {
  rent({.instance_types = {type_with("small", 1, "0.98")}, .max_nodes = 3});
  const JobId single = submit(1, {.runs_for = 1h}, {.preemptible = false});
  const JobId gang = submit(1, {}, {.nodes = 3});
  world.run_for(30min);
  EXPECT_EQ(world.cloud.servers().size(), 1);
  EXPECT_EQ(wait_of(gang).reason, WaitReason::MaxNodes);
  EXPECT_TRUE(reaches(single, JobState::Succeeded) && reaches(gang, JobState::Succeeded));
  EXPECT_EQ(world.cloud.servers().size(), 3);
  EXPECT_THAT(refusal_of({.gpus = {.count = kWholeGpu}, .nodes = 4}), HasSubstr("on 3 nodes"));
}

TEST_F(Queueing, APreemptedGangRunsAgainUnderItsIdWithoutARetryEvenAcrossARestart) {
  own();
  join("a", 1);
  join("b", 1);
  const JobId victim = submit(1, {.runs_for = 1h, .ignores_signal = true}, {.nodes = 2});
  ASSERT_TRUE(reaches(victim, JobState::Running));
  const JobId urgent = submit(1, {}, {.priority = 200});
  EXPECT_EQ(wait_of(urgent).reason, WaitReason::Preempting);
  world.run_for(1s);
  restart_server(5s);
  ASSERT_TRUE(reaches(urgent, JobState::Running, 30s));
  ASSERT_TRUE(reaches(victim, JobState::Succeeded, 2h));
  EXPECT_THAT(causes_of(victim), ElementsAre(Cause::Preempted, Cause::Completed));
  EXPECT_EQ(job(victim).attempts[0].message, "preempted for job 2, which has a higher priority");
}

TEST_F(Queueing, ARestartDuringAPreemptionTakesNoSecondVictim) {
  own();
  const Script stubborn{.runs_for = 1h, .ignores_signal = true};
  join("a", 1);
  const JobId bystander = submit(1, stubborn);
  Machine& late = join("b", 1);
  ASSERT_TRUE(reaches(submit(1, stubborn), JobState::Running));
  const JobId urgent = submit(1, {}, {.priority = 200});
  world.run_for(1s);
  late.set_isolated(true);
  restart_server(1s);
  world.run_for(5s);
  late.set_isolated(false);
  ASSERT_TRUE(reaches(urgent, JobState::Running, 1min));
  EXPECT_FALSE(job(bystander).attempts.at(0).preemption);
}

TEST_F(Queueing, AGangDisplacesTheSmallNodeThatMinNodesKeeps) {
  rent({.min_nodes = 1, .max_nodes = 2});
  world.run_for(5min);
  ASSERT_TRUE(reaches(submit(4, {}, {.nodes = 2}), JobState::Succeeded));
  EXPECT_THAT(launched_types(), ElementsAre("small", "large", "large"));
}

TEST_F(Queueing, ATotalGetsNodesOfOneSizeFromAFullGroupOfIdleOnes) {
  rent({.instance_types = {type_with("one", 1, "1"), type_with("two", 2, "3")},
        .max_nodes = 3,
        .scale_down_after = Timeout{}});
  submit(1);
  submit(2);
  submit(1);
  world.run_for(10min);
  ASSERT_EQ(world.cloud.billed().size(), 3);
  EXPECT_TRUE(reaches(submit(0, {}, {.total_gpus = 3}), JobState::Succeeded));
  EXPECT_EQ(world.cloud.servers().size(), 4);
}

TEST_F(Queueing, AHeldArrayStaysHeldWhenAnElementIsPreempted) {
  own();
  join("box", 1);
  const JobId array = submit(1, {.runs_for = 1h}, {.array = parse<ArrayRange>("0-1").value()});
  world.set_held(array, true).value();
  ASSERT_TRUE(reaches(submit(1, {}, {.priority = 200}), JobState::Succeeded));
  EXPECT_EQ(wait_of({array.submission, 0}).reason, WaitReason::Held);
}

TEST_F(Queueing, AReservationAndItsPassersSurviveARestart) {
  own();
  join("box", 2);
  const JobId blocker = submit(1, {.runs_for = 1h});
  const JobId large = submit(2);
  const JobId passer = submit(1, {.runs_for = 5h});
  ASSERT_TRUE(reaches(passer, JobState::Running));
  restart_server(1min);
  ASSERT_TRUE(reaches(blocker, JobState::Succeeded));
  EXPECT_TRUE(reaches(large, JobState::Running, 30s));
}

TEST_F(Queueing, PastUseSurvivesARestart) {
  own();
  set_workspace({}, "light");
  join("box", 1);
  ASSERT_TRUE(reaches(submit(1, {.runs_for = 50min}), JobState::Succeeded));
  world.set_drained("box", true).value();
  const JobId heavy = submit(1);
  const JobId light = submit(1, {}, {.workspace = "light"});
  restart_server(1min);
  world.set_drained("box", false).value();
  ASSERT_TRUE(reaches(light, JobState::Running));
  EXPECT_EQ(job(heavy).state, JobState::Queued);
}

TEST_F(Queueing, ChainedJobsWaitOutAShortageAndLoseNothing) {
  rent({});
  world.cloud.habits.refusals = {{"small", Refusal::NoCapacity}, {"large", Refusal::NoCapacity}};
  const JobId first = submit(1);
  const JobId second = submit(1, {}, {.after_ok = {first}});
  const JobId third = submit(1, {}, {.after_ok = {second}});
  world.run_for(20min);
  restart_server(1s);
  EXPECT_EQ(wait_of(third).message, "it runs when job 2 has succeeded");
  world.cloud.habits.refusals = {};
  ASSERT_TRUE(reaches(third, JobState::Succeeded));
  EXPECT_GE(job(third).attempts.at(0).assigned_at, job(second).conclusion->at);
  EXPECT_EQ(world.cloud.servers().size(), 1) << "nothing is rented for a job that could not start";
}

TEST_F(Queueing, AFailureCancelsAllThatDependsOnIt) {
  own();
  join("box", 1);
  const JobId array = submit(1, {.exit_code = 1}, {.array = parse<ArrayRange>("0-1").value()});
  const JobId child = submit(1, {}, {.after_ok = {array}});
  const JobId grandchild = submit(1, {}, {.after_ok = {child}});
  ASSERT_TRUE(reaches(grandchild, JobState::Cancelled));
  EXPECT_EQ(job(child).conclusion->cause, Cause::DependencyFailed);
  EXPECT_EQ(job(child).conclusion->message, "cancelled, since job 1.0 did not succeed");
  EXPECT_THAT(refusal_of({.after_ok = {array}}), HasSubstr("job 1.0 did not succeed"));
  EXPECT_THAT(refusal_of({.after_ok = {{{99}}}}), HasSubstr("there is no job 99"));
}

TEST_F(Queueing, AHeldJobReservesNothingAndKeepsItsPlace) {
  own();
  join("box", 2);
  submit(1, {.runs_for = 10min});
  const JobId held = submit(2);
  world.set_held(held, true).value();
  const JobId other = submit(1, {.runs_for = 20min}, {.preemptible = false});
  ASSERT_TRUE(reaches(other, JobState::Running, 1s));
  EXPECT_THAT(world.set_held(other, true).error().message, HasSubstr("is not waiting"));
  restart_server(1s);
  EXPECT_EQ(wait_of(held).message, "held by admin; `weir unhold 2` lets it go");

  const JobId younger = submit(2);
  world.set_held(held, false).value();
  ASSERT_TRUE(reaches(held, JobState::Running));
  EXPECT_EQ(job(younger).state, JobState::Queued);
}

TEST_F(Queueing, AChangeToAWaitingJobTakesEffectAndIsKept) {
  own();
  set_pool({.max_time_limit = {1h}}, "short");
  join("box", 1);
  const JobId running = submit(1, {.runs_for = 1h}, {.preemptible = false});
  const JobId first = submit(1, {}, {.time_limit = Timeout{2h}});
  const JobId second = submit(1, {}, {.idempotency_key = "k"});
  world.update(second, {.priority = 102, .display_name = "now", .pool = "short"}).value();
  EXPECT_THAT(world.update(first, {.pool = "short"}).error().message, HasSubstr("maxTimeLimit of 1h"));
  EXPECT_THAT(world.update(running, {.pool = "short"}).error().message, HasSubstr("has started"));
  restart_server(1s);
  EXPECT_EQ(submission_of(second).spec.limit(), 1h);
  EXPECT_EQ(submit(1, {}, {.idempotency_key = "k"}), second);
  ASSERT_TRUE(reaches(second, JobState::Running, 2h));
  EXPECT_EQ(job(first).state, JobState::Queued);
}

TEST_F(Queueing, APoolRefusesTooLongALimitAndGivesAVisibleOneToJobsWithout) {
  own();
  set_pool({.max_time_limit = {72h}});
  EXPECT_THAT(refusal_of({.time_limit = Timeout{800h}}), HasSubstr("maxTimeLimit of 3d"));
  for (const auto& limit : {std::optional<Timeout>(), std::optional(Timeout{})}) {
    const Submission& accepted = submission_of(submit(1, {}, {.time_limit = limit}));
    EXPECT_EQ(accepted.spec.limit(), 72h);
    EXPECT_EQ(accepted.origins.at("timeLimit"), "the maxTimeLimit of pool default");
  }
}

TEST_F(Queueing, EachDefaultTakesEffectAndShowsWhereItCameFrom) {
  own();
  const auto origin_of_pool = [&](int gpus) {
    const Submission& accepted = submission_of(submit(gpus));
    return accepted.spec.pool + ": " + accepted.origins.at("pool");
  };
  EXPECT_EQ(origin_of_pool(1), "default: the pool called default");
  set_pool({.default_for = {JobClass::Gpu}, .default_priority = 50, .default_time_limit = {4h}}, "gpus");
  set_pool({.default_for = {JobClass::Auxiliary}}, "chores");
  EXPECT_EQ(origin_of_pool(1), "gpus: the defaultFor of pool gpus");
  EXPECT_EQ(origin_of_pool(0), "chores: the defaultFor of pool chores");
  EXPECT_FALSE(
      world.apply({declare("rival", PoolSpec{.node_groups = {"owned"}, .default_for = {JobClass::Gpu}})}));

  const Submission& defaulted = submission_of(submit(1, {}, {.pool = "gpus", .grace = 1h}));
  EXPECT_EQ(std::tuple(defaulted.spec.priority, defaulted.spec.limit(), defaulted.spec.grace),
            std::tuple(50, 4h, 30s));
  EXPECT_THAT(defaulted.origins, ElementsAre(Pair("grace", "the gracePeriod of pool gpus"),
                                             Pair("priority", "the defaultPriority of pool gpus"),
                                             Pair("timeLimit", "the defaultTimeLimit of pool gpus")));
  EXPECT_TRUE(
      submission_of(submit(1, {}, {.pool = "gpus", .priority = 7, .time_limit = Timeout{}})).origins.empty());

  set_workspace({.default_pool = "default", .default_auxiliary_pool = "gpus"});
  EXPECT_EQ(origin_of_pool(1), "default: the defaultPool of workspace admin");
  EXPECT_EQ(origin_of_pool(0), "gpus: the defaultAuxiliaryPool of workspace admin");
}

TEST_F(Queueing, FiftyJobsUnderALimitOfOneGpuRentOneNode) {
  rent({.max_nodes = 20});
  set_workspace({.quotas = {{.pool = "default", .max_gpus = 1}}});
  JobId last;
  for (int count = 0; count < 50; ++count) last = submit(1, {.runs_for = 1s});
  EXPECT_EQ(wait_of(last).reason, WaitReason::Limit);
  ASSERT_TRUE(reaches(last, JobState::Succeeded));
  EXPECT_THAT(launched_types(), ElementsAre("small"));
}

TEST_F(Queueing, ALimitOverAllPoolsIsNamedAtSubmission) {
  own();
  set_workspace({.max_gpus = 2});
  EXPECT_THAT(refusal_of({.gpus = {.count = whole_gpus(3)}}),
              HasSubstr("in all pools together; another pool will not help"));
}

TEST_F(Queueing, AnEstimateIsMetAndOnlyAnUrgentJobMovesIt) {
  own();
  join("box", 1);
  const JobSpec hour{.time_limit = Timeout{1h}, .preemptible = false};
  const auto with_priority = [&](int priority) {
    JobSpec spec = hour;
    spec.priority = priority;
    return submit(1, {.runs_for = 9h}, spec);
  };
  with_priority(101);
  const JobId id = with_priority(101);
  const Time first = estimate_of(id).start.value();
  with_priority(50);
  EXPECT_EQ(estimate_of(id).start, first);

  const JobId urgent = with_priority(200);
  const Estimate moved = estimate_of(id);
  EXPECT_EQ(moved.start, first + 1h);
  EXPECT_EQ(moved.overtaken_by, urgent);
  ASSERT_TRUE(reaches(id, JobState::Running, 3h));
  EXPECT_LT(abs(job(id).attempts[0].assigned_at - *moved.start), 1s);
}

TEST_F(Queueing, AJobWhoseStartAlwaysFailsBacksOffAndIsHeldWhileOthersRun) {
  own();
  join("box", 1);
  const JobId broken = submit(1, {.fails_to_start = true}, {.priority = 200, .retries = 50});
  const JobId other = submit(1, {.runs_for = 1s}, {.preemptible = false});
  ASSERT_TRUE(reaches(other, JobState::Running, 1s));
  EXPECT_EQ(wait_of(broken).reason, WaitReason::BackingOff);
  world.run_for(1h);
  EXPECT_EQ(job(broken).attempts.size(), 3);
  EXPECT_THAT(wait_of(broken).message, HasSubstr("held after 3 failed starts in a row"));
}

TEST_F(Queueing, SharesOfAGpuPayTheirPart) {
  own({.instance_types = {type_with("box", 2, "8.00")}});
  join("box", 2);
  const JobId id =
      world.submit({.command = Script{.runs_for = 1h}.as_command(), .gpus = {.count = GpuAmount(250)}})
          .value();
  ASSERT_TRUE(reaches(id, JobState::Succeeded, 2h));
  EXPECT_LT(std::abs((job(id).attempts[0].cost().amount - money("1.00")).units()), 100);
}

}  // namespace
}  // namespace weir::sim
