#include "control/overview.hpp"
#include "sim/world_fixture.hpp"

namespace weir::sim {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

using Renting = WorldTest;

TEST_F(Renting, AServerKilledBeforeItStoresTheProvidersAnswerEndsUpWithOneInstance) {
  rent({});
  world.stage.faults.hidden_instance = 100;
  world.cloud.habits = {.boots_in = 3min, .hides_for = 1min};
  const JobId id = submit(1);
  ASSERT_TRUE(world.run_until([&] { return !world.cloud.servers().empty(); }, 1min));
  ASSERT_FALSE(first_node().instance);

  restart_server(1s);
  ASSERT_TRUE(reaches(id, JobState::Succeeded));
  EXPECT_EQ(world.cloud.create_calls(), 2);
  EXPECT_THAT(launched_types(), ElementsAre("small"));
}

TEST_F(Renting, LongAfterALostAnswerTheServerOnlyLooks) {
  rent({});
  const JobId id = submit(1);
  ASSERT_TRUE(world.run_until([&] { return !world.cloud.servers().empty(); }, 1min));

  restart_server(10min);
  ASSERT_TRUE(reaches(id, JobState::Succeeded));
  EXPECT_EQ(world.cloud.create_calls(), 1);
  EXPECT_EQ(first_node().instance.value().id, "i-1");
}

TEST_F(Renting, ALaunchInDoubtHoldsItsPlaceUntilListingsHaveLackedItForASettlingPeriod) {
  rent({.max_nodes = 1});
  world.stage.faults.failed_call = 100;
  const JobId id = submit(1);
  world.run_for(10min);
  EXPECT_EQ(node_status("rented-1").state, NodeState::Launching);

  world.stage.faults = {};
  world.run_for(4min);
  EXPECT_FALSE(first_node().gone_at);
  ASSERT_TRUE(reaches(id, JobState::Succeeded));
  EXPECT_EQ(first_node().cost.amount, Money());
  EXPECT_THAT(launched_types(), ElementsAre("small"));
}

TEST_F(Renting, ABrokenImageNeverHasMoreThanMaxNodesAndPausesItsGroup) {
  rent({.instance_types = {type_with("small", 1, "0.98")}, .max_nodes = 4, .boot_timeout = Timeout{5min}});
  world.stage.faults.broken_image = 100;
  const JobId id = submit(1, {}, {.array = parse<ArrayRange>("0-19").value()});
  const JobId first{.submission = id.submission, .index = 0};

  std::size_t most = 0;
  world.run_until(
      [&] {
        most = std::max(most, world.cloud.billed().size());
        return false;
      },
      8min);
  EXPECT_EQ(most, 4);
  EXPECT_THAT(world.cloud.billed(), IsEmpty());
  EXPECT_EQ(group_status("rented").state, NodeGroupState::Paused);
  EXPECT_THAT(group_status("rented").errors, Contains(HasSubstr("bootTimeout")));
  EXPECT_EQ(wait_of(first).reason, WaitReason::CannotRent);

  // One node at a time after pauses of 10, 20, 40, 80, 160, 320 and 360 minutes, restarts or not.
  restart_server(1s);
  world.run_for(20h);
  EXPECT_EQ(world.cloud.servers().size(), 4 + 7);
  EXPECT_THAT(job(first).attempts, IsEmpty());

  world.stage.faults = {};
  world.resume_group("rented").value();
  EXPECT_TRUE(reaches(first, JobState::Succeeded, 5min));
}

TEST_F(Renting, AfterAPauseAGangGetsOneNodeFirstAndThenTheRest) {
  rent({.instance_types = {type_with("small", 1, "0.98")}, .max_nodes = 4, .boot_timeout = Timeout{5min}});
  world.stage.faults.broken_image = 100;
  const JobId id = submit(1, {}, {.nodes = 3});
  ASSERT_TRUE(world.run_until([&] { return group_status("rented").state == NodeGroupState::Paused; }, 6min));
  world.stage.faults = {};
  world.run_for(10min + 30s);
  EXPECT_EQ(world.cloud.billed().size(), 1);
  EXPECT_TRUE(reaches(id, JobState::Succeeded, 10min));
}

TEST_F(Renting, ANodeWhoseGpusAppearFiveMinutesAfterBootIsTheOnlyLaunch) {
  rent({});
  world.cloud.habits = {.boots_in = 1min, .gpus_appear_in = 5min};
  const JobId id = submit(1);
  world.run_for(4min);
  EXPECT_EQ(node_status("rented-1").state, NodeState::Booting);
  EXPECT_EQ(node_status("rented-1").message, "it reports 0 of its 1 GPUs");
  EXPECT_EQ(wait_of(id).reason, WaitReason::NodeStarting);

  ASSERT_TRUE(reaches(id, JobState::Succeeded));
  EXPECT_THAT(launched_types(), ElementsAre("small"));
}

TEST_F(Renting, AnIdleNodeGoesAtItsOriginalDeadlineAcrossARestart) {
  rent({.scale_down_after = Timeout{10min}});
  ASSERT_TRUE(reaches(submit(1), JobState::Succeeded));
  const Time deadline = world.stage.now() + 10min;
  world.run_for(5min);
  restart_server(1min);
  world.run_for(1min);
  EXPECT_EQ(node_status("rented-1").message, fmt::format("idle, and due to be given back at {}", deadline));

  ASSERT_TRUE(world.run_until([&] { return first_node().released_because.has_value(); }, 1h));
  EXPECT_EQ(world.stage.now(), deadline);
  world.run_for(1min);
  EXPECT_THAT(world.cloud.billed(), IsEmpty());
}

TEST_F(Renting, MinNodesAreKeptAndNamedAsTheReason) {
  rent({.min_nodes = 2, .scale_down_after = Timeout{1min}});
  world.run_for(1h);
  EXPECT_THAT(launched_types(), ElementsAre("small", "small"));
  EXPECT_EQ(node_status("rented-1").message, "idle, and kept for the group's minNodes of 2");

  world.cloud.reclaim(*world.cloud.billed().front());
  world.run_for(5min);
  EXPECT_EQ(group_status("rented").ready_nodes, 2);
}

TEST_F(Renting, AJobThatFitsAnIdleNodeLaunchesNothingEvenJustAfterARestart) {
  rent({.scale_down_after = Timeout{1h}});
  ASSERT_TRUE(reaches(submit(4), JobState::Succeeded));
  ASSERT_TRUE(reaches(submit(1), JobState::Succeeded));
  restart_server(1s);
  ASSERT_TRUE(reaches(submit(2), JobState::Succeeded));
  EXPECT_THAT(launched_types(), ElementsAre("large"));
}

TEST_F(Renting, FiftySubmissionsInOneRoundLaunchNoMoreThanMaxNodes) {
  rent({.max_nodes = 1});
  for (int count = 0; count < 50; ++count) {
    world.host.post([](control::Controller& controller, store::Store&) {
      const JobSpec spec{.command = Script{}.as_command(),
                         .workspace = std::string(World::kUser),
                         .gpus = {.count = whole_gpus(4)}};
      controller.submit(World::kUser, {.spec = spec}).value();
      return [] {};
    });
  }
  world.run_for(1s);
  EXPECT_EQ(wait_of({.submission = {1}}).reason, WaitReason::NodeStarting);
  EXPECT_EQ(wait_of({.submission = {2}}).message, "the group rented is at its maxNodes of 1");
  ASSERT_TRUE(reaches({.submission = {50}}, JobState::Succeeded, 2h));
  EXPECT_THAT(launched_types(), ElementsAre("large"));
}

TEST_F(Renting, ASmallJobLeavesTheLargeNodeToTheJobThatItWasRentedFor) {
  rent({});
  world.cloud.habits.boots_in = 3min;
  const JobId small = submit(1, {.runs_for = 1h});
  world.run_for(1s);
  world.cloud.habits.boots_in = 1min;
  const JobId large = submit(4, {.runs_for = 1h});

  ASSERT_TRUE(reaches(large, JobState::Running, 2min));
  ASSERT_TRUE(reaches(small, JobState::Running, 3min));
  EXPECT_THAT(launched_types(), ElementsAre("small", "large"));
}

TEST_F(Renting, ASoldOutTypeCoolsDownAndTheNextIsUsed) {
  rent({});
  world.cloud.habits.refusals = {{"small", Refusal::NoCapacity}};
  const JobId id = submit(1);
  world.run_for(5s);
  EXPECT_THAT(group_status("rented").errors, ElementsAre(HasSubstr("small was refused (no capacity")));
  ASSERT_TRUE(reaches(id, JobState::Succeeded));
  EXPECT_THAT(launched_types(), ElementsAre("large"));
  EXPECT_EQ(world.cloud.create_calls(), 2);
}

TEST_F(Renting, AnIdleNodeThatIsTooSmallMakesWayInAFullGroup) {
  rent({.min_nodes = 1, .max_nodes = 1, .scale_down_after = Timeout{}});
  world.run_for(5min);
  ASSERT_TRUE(reaches(submit(4), JobState::Succeeded));
  EXPECT_THAT(launched_types(), ElementsAre("small", "large"));
}

TEST_F(Renting, LoweringMaxNodesShrinksABusyGroupWithoutKillingAJob) {
  const std::vector types{type_with("small", 1, "0.98")};
  rent({.instance_types = types, .max_nodes = 3});
  const JobId id = submit(1, {.runs_for = 5min}, {.array = parse<ArrayRange>("0-29").value()});
  world.run_for(3min);
  rent({.instance_types = types, .max_nodes = 1});
  world.run_for(6min);
  EXPECT_EQ(world.cloud.billed().size(), 1);

  ASSERT_TRUE(reaches({.submission = id.submission, .index = 29}, JobState::Succeeded, 5h));
  for (const auto& [each, finished] : world.auditor.jobs()) EXPECT_EQ(finished.attempts.size(), 1);
}

TEST_F(Renting, ANodeThatCannotBeTerminatedKeepsCostingAndRaisesAnError) {
  rent({.scale_down_after = Timeout{1min}});
  ASSERT_TRUE(reaches(submit(1), JobState::Succeeded));
  world.stage.faults.failed_call = 100;
  world.run_for(31min);
  EXPECT_EQ(node_status("rented-1").state, NodeState::Terminating);
  EXPECT_GT(node_status("rented-1").cost.amount, money("0.49"));
  EXPECT_THAT(group_status("rented").errors, Contains(HasSubstr("may be costing money")));

  world.stage.faults = {};
  world.run_for(3min);
  EXPECT_THAT(state().nodes, IsEmpty());
}

TEST_F(Renting, ASilentNodeIsTerminatedBeforeItsJobRunsAgainWithoutUsingARetry) {
  rent({.lost_after = {2min}});
  const JobId id = submit(1, {.runs_for = 30min});
  ASSERT_TRUE(reaches(id, JobState::Running));
  world.cloud.billed().front()->machine->set_isolated(true);

  ASSERT_TRUE(reaches(id, JobState::Succeeded));
  ASSERT_EQ(job(id).attempts.size(), 2);
  EXPECT_EQ(job(id).attempts[0].cause, Cause::Interrupted);
  EXPECT_GE(job(id).attempts[1].assigned_at, world.cloud.servers().front().instance.terminated_at.value());
}

TEST_F(Renting, AJobThatKeepsLosingItsNodeFailsInTheEnd) {
  rent({});
  const JobId id = submit(1, {.runs_for = 10h});
  for (int loss = 0; loss < 6; ++loss) {
    ASSERT_TRUE(reaches(id, JobState::Running));
    world.cloud.reclaim(*world.cloud.billed().front());
    world.run_for(45s);
  }
  EXPECT_EQ(job(id).state, JobState::Failed);
  EXPECT_EQ(job(id).conclusion.value().cause, Cause::Interrupted);
}

TEST_F(Renting, ANodeThatIsCutOffEndsItselfOnceItsJobIsLongOver) {
  NodeGroupSpec spec;
  spec.orphan_after = Timeout{1h};
  rent(spec);
  ASSERT_TRUE(reaches(submit(1, {.runs_for = 2h}), JobState::Running));
  world.host.crash();
  world.run_for(2h + 59min);
  EXPECT_EQ(world.cloud.servers().front().instance.state, InstanceState::Running);
  world.run_for(2min);
  EXPECT_EQ(world.cloud.servers().front().instance.state, InstanceState::Stopped);
}

TEST_F(Renting, ARebootOfItsNodeInterruptsAJobWhetherOrNotItsRecordSurvives) {
  rent({});
  const JobId id = submit(1, {.runs_for = 1h});
  for (int reboot = 0; reboot < 5; ++reboot) {
    ASSERT_TRUE(reaches(id, JobState::Running));
    Machine& machine = *world.cloud.billed().front()->machine;
    machine.power_off();
    machine.power_on();
    world.run_for(1min);
  }
  ASSERT_TRUE(reaches(id, JobState::Succeeded));
  EXPECT_EQ(std::ranges::count(job(id).attempts, Cause::Interrupted, &Attempt::cause), 5);
}

TEST_F(Renting, ANodeWhoseJobsCannotBeKilledIsGivenBackOnceItRunsNothingElse) {
  rent({.instance_types = {type_with("large", 4, "4.60")}});
  const Script hung{.runs_for = 1000h, .survives_kill = true};
  const JobId cancelled = submit(1, hung);
  const JobId overdue = submit(1, hung, {.time_limit = Timeout{10min}});
  const JobId healthy = submit(1, {.runs_for = 2h});
  ASSERT_TRUE(reaches(cancelled, JobState::Running));
  world.cancel(cancelled).value();
  world.run_for(1h);
  EXPECT_THAT(control::overview(state()).attention,
              ElementsAre(HasSubstr("job 1 cannot be killed"), HasSubstr("job 2 cannot be killed")));

  ASSERT_TRUE(reaches(healthy, JobState::Succeeded, 2h));
  ASSERT_TRUE(reaches(cancelled, JobState::Cancelled, 1min));
  EXPECT_EQ(job(overdue).conclusion.value().cause, Cause::TimeLimit);
  EXPECT_THAT(world.cloud.billed(), IsEmpty());
}

TEST_F(Renting, ANewNodeServesThePoolsThatShareItsGroupByPriority) {
  rent({.instance_types = {type_with("pair", 2, "1.00")}, .max_nodes = 1});
  world.apply({declare("other", PoolSpec{.node_groups = {"rented"}})}).value();
  const JobId high = submit(1, {}, {.priority = 300});
  const JobId low = submit(1, {}, {.priority = 1});
  const JobId middle = submit(1, {}, {.pool = "other", .priority = 200});
  ASSERT_TRUE(reaches(high, JobState::Starting));
  EXPECT_EQ(job(middle).state, JobState::Starting);
  EXPECT_EQ(job(low).state, JobState::Queued);
}

TEST_F(Renting, AStaticNodeWithAStrayThatCannotBeKilledDoesNotKeepJobsFromRenting) {
  rent({});
  world
      .apply({declare("owned", NodeGroupSpec{}),
              declare("default", PoolSpec{.node_groups = {"owned", "rented"}})})
      .value();
  Machine& box = join("box", 1);
  const JobId hung = submit(1, {.runs_for = 1000h, .survives_kill = true});
  ASSERT_TRUE(reaches(hung, JobState::Running));
  box.set_isolated(true);
  ASSERT_TRUE(reaches(hung, JobState::Failed));
  box.set_isolated(false);
  world.run_for(5s);
  EXPECT_TRUE(reaches(submit(1), JobState::Succeeded, 5min));
}

TEST_F(Renting, OwnedNodesComeBeforeRentedOnes) {
  rent({.scale_down_after = Timeout{1h}});
  world
      .apply({declare("owned", NodeGroupSpec{}),
              declare("default", PoolSpec{.node_groups = {"rented", "owned"}})})
      .value();
  join("box", 2);
  const JobId first = submit(2);
  const JobId second = submit(1);
  ASSERT_TRUE(reaches(first, JobState::Succeeded));
  ASSERT_TRUE(reaches(second, JobState::Succeeded));
  world.run_for(5min);

  const JobId third = submit(1);
  EXPECT_EQ(job(third).attempts.at(0).ranks.at(0).node_name, "box");
  EXPECT_THAT(launched_types(), UnorderedElementsAre("small"));
}

}  // namespace
}  // namespace weir::sim
