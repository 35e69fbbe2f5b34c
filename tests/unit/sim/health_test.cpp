#include "world_fixture.hpp"

namespace weir::sim {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Health : public WorldTest {
 public:
  /// One idle node of four GPUs, which is all that the group may have.
  Machine& rent_one() {
    rent({.instance_types = {type_with("large", 4, "4")}, .min_nodes = 1, .max_nodes = 1});
    EXPECT_TRUE(reaches(submit(4), JobState::Succeeded));
    return *world.cloud.billed().front()->machine;
  }
};

TEST_F(Health, ARentedNodeWithAFaultyGpuServesSmallJobsAndIsReplacedForOneThatNeedsAll) {
  rent_one().set_fault(2, "it is on fire");
  world.run_for(1s);
  ASSERT_TRUE(reaches(submit(3), JobState::Succeeded));
  EXPECT_THAT(launched_types(), ElementsAre("large"));
  ASSERT_TRUE(reaches(submit(4), JobState::Succeeded));
  EXPECT_THAT(launched_types(), ElementsAre("large", "large"));
}

TEST_F(Health, AWarmNodeWithAFaultyGpuIsReplacedOnce) {
  rent({.instance_types = {type_with("large", 4, "4")}, .warm = WarmReserve{.nodes = 1}});
  world.run_for(1h);
  world.cloud.billed().front()->machine->set_fault(2, "it is on fire");
  world.run_for(5h);
  EXPECT_THAT(launched_types(), ElementsAre("large", "large"));
  EXPECT_THAT(world.cloud.billed(), testing::SizeIs(1));
  EXPECT_TRUE(reaches(submit(4, {.runs_for = 10min}), JobState::Running, 1s));
}

TEST_F(Health, ARentedNodeThatLosesAGpuIsGivenBackAfterItsJob) {
  Machine& machine = rent_one();
  const JobId id = submit(1, {.runs_for = 1h});
  ASSERT_TRUE(reaches(id, JobState::Running));
  machine.set_gpus(3);
  ASSERT_TRUE(reaches(id, JobState::Succeeded, 2h));
  world.run_for(10min);
  EXPECT_THAT(first_node().released_because.value(), HasSubstr("GPUs are missing"));
  EXPECT_THAT(launched_types(), ElementsAre("large", "large"));
}

TEST_F(Health, AStaticNodeWorksAgainWhenItsGpuIsBackUnlessAnOperatorHasDrainedIt) {
  own();
  Machine& box = join("box", 8);
  const auto state_with = [&](int gpus) {
    box.set_gpus(gpus);
    world.run_for(1min);
    return node_status("box").state;
  };
  EXPECT_EQ(state_with(7), NodeState::Draining);
  restart_server(1s);
  EXPECT_EQ(state_with(7), NodeState::Draining);
  EXPECT_EQ(state_with(8), NodeState::Ready);
  ASSERT_TRUE(world.set_drained("box", true));
  state_with(7);
  EXPECT_EQ(state_with(8), NodeState::Draining);
}

TEST_F(Health, JobsOutliveFaultsThatComeAndGoUnderThem) {
  own();
  std::array machines{&join("a", 4), &join("b", 4)};
  Dice& dice = world.stage.dice;
  std::vector<JobId> jobs;
  for (int round = 0; round < 200; ++round) {
    jobs.push_back(submit(1 + round % 4, {.runs_for = dice.between(10s, 3min)},
                          {.priority = 100 + round % 3, .nodes = round % 7 == 0 ? 2 : 1}));
    machines.at(round % 2)->set_fault(round / 2 % 4, dice.percent(50) ? "it is on fire" : "");
    world.run_for(dice.between(1s, 1min));
    ASSERT_TRUE(world.forecast());
  }
  for (Machine* machine : machines) machine->set_fault(0, "");
  for (const JobId id : jobs) EXPECT_TRUE(reaches(id, JobState::Succeeded, 24h));
}

}  // namespace
}  // namespace weir::sim
