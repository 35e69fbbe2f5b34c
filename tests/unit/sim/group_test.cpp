#include "sim/world_fixture.hpp"

namespace weir::sim {
namespace {

using control::Controller;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;
using testing::UnorderedElementsAre;

class Groups : public WorldTest {
 public:
  NodeGroupState group_state() const { return group_status("rented").state; }
  [[nodiscard]] bool becomes(NodeGroupState wanted, Duration limit = 1h) {
    return world.run_until([&] { return group_state() == wanted; }, limit);
  }

  void set_stopped(bool stopped) {
    world
        .administer([stopped](Controller& controller) -> Result<> {
          controller.set_stopped("admin", stopped);
          return {};
        })
        .value();
  }

  static InstanceType typed(std::string name, std::string model, std::string_view price) {
    InstanceType type = type_with(std::move(name), 1, price);
    type.gpus.model = std::move(model);
    return type;
  }
};

TEST_F(Groups, OneWhoseProviderFailsSaysSoAndRecoversUnaided) {
  world.stage.faults.failed_call = 100;
  rent({});
  EXPECT_EQ(group_state(), NodeGroupState::CreateFailed);
  EXPECT_THAT(group_status("rented").errors, Contains(HasSubstr("timed out")));
  world.stage.faults = {};
  ASSERT_TRUE(becomes(NodeGroupState::Active));

  world.stage.faults.failed_call = 100;
  rent({.max_nodes = 2});
  EXPECT_EQ(group_state(), NodeGroupState::UpdateFailed);
}

TEST_F(Groups, AChangeOfLaunchSettingsReplacesNodesAsTheyFallIdle) {
  NodeGroupSpec spec{
      .instance_types = {type_with("four", 4, "1")}, .min_nodes = 2, .consolidate_after = Timeout{}};
  rent(spec);
  const JobId old = submit(1, {.runs_for = 1h});
  ASSERT_TRUE(reaches(old, JobState::Running));
  spec.scale_down_after = Timeout{1h};
  rent(spec);
  EXPECT_EQ(group_state(), NodeGroupState::Active);

  spec.orphan_after = Timeout{1h};
  rent(spec);
  EXPECT_EQ(group_state(), NodeGroupState::Updating);
  const JobId young = submit(1);
  ASSERT_TRUE(reaches(young, JobState::Succeeded));
  EXPECT_EQ(job(young).attempts.back().ranks.front().node_name, "rented-3");
  EXPECT_EQ(group_state(), NodeGroupState::Updating);

  ASSERT_TRUE(becomes(NodeGroupState::Active, 2h));
  EXPECT_THAT(causes_of(old), ElementsAre(Cause::Completed));
  world.run_for(5min);
  EXPECT_THAT(world.cloud.billed(), SizeIs(2));
  EXPECT_THAT(launched_types(), SizeIs(4));
}

TEST_F(Groups, ASuspendedOneLetsItsJobsFinishAndRentsNothingUntilItIsResumed) {
  rent({.min_nodes = 2});
  const JobId running = submit(1, {.runs_for = 1h});
  ASSERT_TRUE(reaches(running, JobState::Running));
  world.administer([](Controller& controller) { return controller.suspend_group("admin", "rented"); })
      .value();
  const JobId waiting = submit(1);
  EXPECT_EQ(group_state(), NodeGroupState::Suspending);
  ASSERT_TRUE(becomes(NodeGroupState::Suspended, 2h));
  EXPECT_EQ(job(running).state, JobState::Succeeded);

  rent({.min_nodes = 1});
  restart_server(1min);
  world.run_for(1h);
  EXPECT_THAT(world.cloud.billed(), IsEmpty());
  EXPECT_THAT(wait_of(waiting).message, HasSubstr("suspended"));
  world.resume_group("rented").value();
  EXPECT_EQ(group_state(), NodeGroupState::Resuming);
  EXPECT_TRUE(reaches(waiting, JobState::Succeeded));
}

TEST_F(Groups, ADeletedOneStaysUntilItsProviderHasConfirmedThatItsNodesAreGone) {
  rent({.min_nodes = 1});
  world.run_for(5min);
  EXPECT_THAT(world.remove(control::Deletable::NodeGroup, "rented").error().message,
              HasSubstr("Pool default"));
  own();
  world.stage.faults.failed_call = 100;
  world.remove(control::Deletable::NodeGroup, "rented").value();
  EXPECT_EQ(group_state(), NodeGroupState::Deleting);
  EXPECT_FALSE(world.apply({declare("other", PoolSpec{.node_groups = {"rented"}})}));
  restart_server(1min);
  ASSERT_TRUE(becomes(NodeGroupState::DeleteFailed));

  world.stage.faults = {};
  ASSERT_TRUE(world.run_until([&] { return !state().groups.contains("rented"); }, 1h));
  EXPECT_THAT(world.cloud.billed(), IsEmpty());
  restart_server(1min);
  EXPECT_EQ(control::present(state(), state().deleted_groups.at("rented")).status.state,
            NodeGroupState::Deleted);
  rent({});
  EXPECT_EQ(group_state(), NodeGroupState::Active);
  EXPECT_THAT(state().deleted_groups, IsEmpty());
}

TEST_F(Groups, TheSiteOfADeletedOneIsSweptForADayAlsoAfterARestart) {
  rent({.min_nodes = 1});
  world.run_for(5min);
  own();
  world.remove(control::Deletable::NodeGroup, "rented").value();
  world.run_for(1h);
  restart_server(1min);
  world.run_for(23h);
  EXPECT_THAT(state().sweeps, SizeIs(1));
  world.run_for(2h);
  EXPECT_THAT(state().sweeps, IsEmpty());
}

TEST_F(Groups, StoppingTheCloudHaltsAllLaunchesAcrossARestartAndStillGivesNodesBack) {
  rent({});
  ASSERT_TRUE(reaches(submit(1), JobState::Succeeded));
  set_stopped(true);
  const JobId id = submit(4);
  restart_server(1min);
  world.run_for(1h);
  EXPECT_THAT(launched_types(), SizeIs(1));
  EXPECT_THAT(world.cloud.billed(), IsEmpty());
  EXPECT_THAT(wait_of(id).message, HasSubstr("admin has stopped all launches"));
  set_stopped(false);
  EXPECT_TRUE(reaches(id, JobState::Succeeded));
}

TEST_F(Groups, StoppingTheCloudEndsTheRetriesOfALaunchInDoubt) {
  rent({});
  world.stage.faults.failed_call = 100;
  submit(1);
  world.run_for(500ms);
  set_stopped(true);
  world.stage.faults = {};
  world.run_for(1h);
  EXPECT_THAT(launched_types(), IsEmpty());
  EXPECT_THAT(state().nodes, IsEmpty());
}

TEST_F(Groups, ATrialNodeTakesNoJobAndGoesOnceItIsReady) {
  rent({});
  world
      .administer([](Controller& controller) -> Result<> {
        WEIR_TRY(controller.launch_trial("admin", "rented"));
        return {};
      })
      .value();
  const JobId id = submit(1);
  ASSERT_TRUE(reaches(id, JobState::Succeeded));
  world.run_for(30s);
  EXPECT_EQ(job(id).attempts.back().ranks.front().node_name, "rented-2");
  EXPECT_TRUE(first_node().ready_at && first_node().gone_at);
}

TEST_F(Groups, ADearNodeThatAJobLeavesIsNotKeptForTheMinimum) {
  rent({.min_nodes = 1});
  world.run_for(1h);
  ASSERT_TRUE(reaches(submit(4, {.runs_for = 10min}), JobState::Succeeded));
  world.run_for(5h);
  EXPECT_THAT(launched_types(), ElementsAre("small", "large", "small"));
  ASSERT_THAT(world.cloud.billed(), SizeIs(1));
  EXPECT_EQ(world.cloud.billed().front()->request.type().name, "small");
}

TEST_F(Groups, ADearNodeStaysForTheMinimumWhileTheCheapOneIsSoldOut) {
  world.cloud.habits.refusals = {{"small", Refusal::NoCapacity}};
  rent({.min_nodes = 1});
  world.run_for(150min);
  EXPECT_THAT(launched_types(), SizeIs(testing::Le(3)));
  EXPECT_THAT(world.cloud.billed(), SizeIs(1));
}

TEST_F(Groups, AWarmNodeSparesAJobTheBootAndIsReplaced) {
  rent({.warm = WarmReserve{.nodes = 1}});
  world.run_for(1h);
  EXPECT_THAT(node_status("rented-1").message, HasSubstr("warm reserve"));
  const JobId id = submit(1, {.runs_for = 10min});
  EXPECT_TRUE(reaches(id, JobState::Running, 1s));
  world.run_for(5min);
  EXPECT_THAT(world.cloud.billed(), SizeIs(2));
  world.run_for(1h);
  EXPECT_THAT(world.cloud.billed(), SizeIs(1));
  EXPECT_THAT(launched_types(), SizeIs(2));
}

TEST_F(Groups, AReserveInTflopsAndMemoryIsTheCheapestMixAndDoesNotChurn) {
  rent({.instance_types = {typed("t4", "t4", "0.526"), typed("l4", "l4", "0.8048"),
                           typed("l40s", "l40s", "1.861")},
        .max_nodes = 10,
        .warm = WarmReserve{.tflops = 400, .gpu_memory = gibibytes(50)}});
  world.run_for(5h);
  EXPECT_THAT(launched_types(), UnorderedElementsAre("l40s", "t4"));
  EXPECT_THAT(world.cloud.billed(), SizeIs(2));
}

}  // namespace
}  // namespace weir::sim
