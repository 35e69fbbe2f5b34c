#include "sim/world_fixture.hpp"

namespace weir::sim {
namespace {

using testing::HasSubstr;

class Preparing : public WorldTest {
 protected:
  /// Each simulated script takes a second.
  void rent_with_scripts(int per_stage, NodeGroupSpec spec = {}) {
    Lifecycle& lifecycle = spec.lifecycle.emplace();
    for (int number = 0; number < per_stage; ++number) {
      lifecycle.node_bootstrapped.push_back({.name = fmt::format("early {}", number), .text = "true"});
      lifecycle.node_ready.push_back({.name = fmt::format("late {}", number), .text = "true"});
    }
    rent(std::move(spec));
  }

  [[nodiscard]] bool comes_to_say(std::string_view message) {
    return world.run_until(
        [&] {
          return state().nodes_by_name.contains("rented-1") && node_status("rented-1").message == message;
        },
        10min);
  }
};

TEST_F(Preparing, TheStagesComeBeforeAndAfterTheGpusAndTheFirstJobAfterBoth) {
  rent_with_scripts(5);
  world.cloud.habits.gpus_appear_in = 3min;
  const JobId id = submit(1);
  ASSERT_TRUE(comes_to_say("running its nodeBootstrapped scripts"));
  ASSERT_TRUE(comes_to_say("it reports 0 of its 1 GPUs"));
  ASSERT_TRUE(comes_to_say("running its nodeReady scripts"));
  EXPECT_EQ(job(id).state, JobState::Queued);
  EXPECT_FALSE(first_node().ready_at);
  ASSERT_TRUE(reaches(id, JobState::Succeeded));
  EXPECT_EQ(world.cloud.servers().size(), 1);
}

TEST_F(Preparing, AStageOutlastsARestartOfTheServer) {
  rent_with_scripts(5);
  const JobId id = submit(1);
  ASSERT_TRUE(comes_to_say("running its nodeReady scripts"));
  restart_server(20s);
  ASSERT_TRUE(reaches(id, JobState::Succeeded));
  EXPECT_EQ(world.cloud.servers().size(), 1);
}

TEST_F(Preparing, ARebootedNodeGetsNoJobUntilItIsPreparedAgainAndNoOtherIsRented) {
  rent_with_scripts(20, {.min_nodes = 1});
  ASSERT_TRUE(reaches(submit(1), JobState::Succeeded));
  Machine& machine = *world.cloud.servers().front().machine;
  machine.power_off();
  machine.power_on();
  ASSERT_TRUE(comes_to_say("running its nodeBootstrapped scripts"));
  const JobId id = submit(1);
  ASSERT_TRUE(comes_to_say("running its nodeReady scripts"));
  EXPECT_EQ(job(id).state, JobState::Queued);
  ASSERT_TRUE(reaches(id, JobState::Succeeded));
  EXPECT_EQ(world.cloud.servers().size(), 1);
}

TEST_F(Preparing, TheBootTimeoutBoundsTheScripts) {
  rent_with_scripts(20, {.boot_timeout = Timeout{90s}});
  submit(1);
  world.run_for(2min);
  EXPECT_THAT(first_node().released_because.value_or(""),
              HasSubstr("its nodeReady scripts have not finished"));
}

}  // namespace
}  // namespace weir::sim
