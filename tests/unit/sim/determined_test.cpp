// The behaviour of Determined's provisioner, case by case. Where Weir differs on purpose, the test says so.

#include "sim/world_fixture.hpp"

namespace weir::sim {
namespace {

using testing::HasSubstr;

constexpr Script kLong{.runs_for = 24h};

class DeterminedScaling : public WorldTest {
 protected:
  void rent_agents(int slots, NodeGroupSpec spec) {
    spec.instance_types = {type_with("agent", std::max(slots, 1), "1")};
    spec.instance_types.front().gpus.count = slots;
    rent(spec);
  }

  /// Whether it was accepted.
  bool task(int slots, const std::string& workspace = "") {
    JobSpec spec{.command = kLong.as_command(), .workspace = workspace};
    if (slots > 0) spec.total_gpus = slots;
    return world.submit(spec).has_value();
  }

  std::size_t live_after(Duration time) {
    world.run_for(time);
    return world.cloud.billed().size();
  }

  std::size_t wanted_for_case_26(int slots) {
    rent_agents(slots, {.max_nodes = 20});
    for (const int size : {4, 3, 1, 1, 0}) task(size);
    return live_after(10min);
  }
};

TEST_F(DeterminedScaling, Case26aAgentsOfOneSlot) {
  EXPECT_EQ(wanted_for_case_26(1), 9);
}

// Differs: 3 slots can be had as one agent and half of another, so all nine slots are rented.
TEST_F(DeterminedScaling, Case26bAgentsOfTwoSlots) {
  EXPECT_EQ(wanted_for_case_26(2), 5);
}

TEST_F(DeterminedScaling, Case26cAgentsWithoutSlots) {
  EXPECT_EQ(wanted_for_case_26(0), 1);
}

// Differs: tasks past their cap are refused, not trimmed to it, and the rest are packed: 1 + 1 + 1 + 3 + 10
// slots.
TEST_F(DeterminedScaling, Case27CapsLimitWhatIsRented) {
  rent_agents(5, {.max_nodes = 20});
  for (const auto& [name, cap] : {std::pair("one", 1), {"two", 2}, {"ten", 10}})
    world.apply({declare(name, WorkspaceSpec{.max_gpus = cap})}).value();
  EXPECT_TRUE(task(1, "one") && task(1, "one") && task(1, "two") && task(1) && task(3) && task(10));
  EXPECT_FALSE(task(3, "one") || task(4, "two") || task(15, "ten"));
  EXPECT_EQ(live_after(10min), 4);
}

TEST_F(DeterminedScaling, Case28TheMaximumCountsLiveAgents) {
  rent_agents(1, {.max_nodes = 2});
  task(1);
  ASSERT_EQ(live_after(10min), 1);
  for (int count = 0; count < 4; ++count) task(1);
  EXPECT_EQ(live_after(10min), 2);
}

TEST_F(DeterminedScaling, Case29aAgentsThatAreStartingCount) {
  rent_agents(1, {.max_nodes = 10});
  task(1);
  world.run_for(10min);
  task(1);
  ASSERT_EQ(live_after(10s), 2);
  for (int count = 0; count < 3; ++count) task(1);
  EXPECT_EQ(live_after(10s), 5);
}

TEST_F(DeterminedScaling, Case29bNothingIsLaunchedWhileEnoughAreStarting) {
  rent_agents(1, {.max_nodes = 10});
  const JobId cancelled = submit(1, kLong);
  task(1);
  world.cancel(cancelled).value();
  EXPECT_EQ(live_after(10s), 2);
  EXPECT_EQ(world.cloud.create_calls(), 2);
}

// Differs: an agent that never connects is overdue by its age, whenever that is first noticed.
TEST_F(DeterminedScaling, Case30EachKindOfAgentIsOverdueAfterItsPeriod) {
  rent_agents(1, {.lost_after = {10min}, .scale_down_after = Timeout{10min}, .boot_timeout = Timeout{10min}});
  const auto lasts = [&](const std::string& name) {
    const Time from = world.stage.now();
    world.run_until([&] { return node_status(name).state == NodeState::Terminating; }, 1h);
    return std::chrono::round<std::chrono::minutes>(world.stage.now() - from);
  };
  world.stage.faults.broken_image = 100;
  const JobId id = submit(1);
  world.run_for(1s);
  world.stage.faults = {};
  EXPECT_EQ(lasts("rented-1"), 10min) << "never connected";

  ASSERT_TRUE(reaches(id, JobState::Succeeded));
  EXPECT_EQ(lasts("rented-2"), 10min) << "idle";

  ASSERT_TRUE(reaches(submit(1, kLong), JobState::Running));
  world.cloud.servers().back().machine->set_isolated(true);
  EXPECT_EQ(lasts("rented-3"), 10min) << "disconnected";
}

// Differs: a busy agent over the maximum finishes its job first.
TEST_F(DeterminedScaling, Case31ALoweredMaximumTakesIdleAgentsFirst) {
  rent_agents(1, {.max_nodes = 4, .scale_down_after = Timeout{}});
  const JobId longer = submit(1, kLong);
  const JobId shorter = submit(1, {.runs_for = 1h});
  submit(1);
  submit(1);
  ASSERT_EQ(live_after(10min), 4);
  rent_agents(1, {.max_nodes = 1, .scale_down_after = Timeout{}});
  EXPECT_EQ(live_after(1min), 2);
  ASSERT_TRUE(reaches(shorter, JobState::Succeeded) && reaches(longer, JobState::Succeeded, 25h));
  EXPECT_EQ(live_after(1min), 1);
}

TEST_F(DeterminedScaling, Case32TheMinimumKeepsAnIdleAgentButNotABrokenOne) {
  rent_agents(1, {.min_nodes = 6, .max_nodes = 10});
  for (int count = 0; count < 8; ++count) submit(1, {.runs_for = 10min});
  ASSERT_EQ(live_after(5min), 8);
  const std::vector<Cloud::Server*> agents = world.cloud.billed();
  agents[0]->machine->power_off();
  agents[0]->instance.state = InstanceState::Stopped;
  agents[1]->machine->set_isolated(true);
  EXPECT_EQ(live_after(1h), 6);
  EXPECT_EQ(agents[0]->instance.state, InstanceState::Terminated);
  EXPECT_EQ(agents[1]->instance.state, InstanceState::Terminated);
}

// Differs: the error shows after the first failure, whatever the retries, and fails no job.
TEST_F(DeterminedScaling, Case33ALaunchErrorShowsAtOnce) {
  rent_agents(1, {});
  world.cloud.habits.refusals = {{"agent", Refusal::NoCapacity}};
  const JobId id = submit(1);
  world.run_for(1s);
  EXPECT_EQ(world.cloud.create_calls(), 1);
  EXPECT_THAT(wait_of(id).message, HasSubstr("no capacity"));
  world.run_for(1h);
  EXPECT_EQ(job(id).state, JobState::Queued);
}

}  // namespace
}  // namespace weir::sim
