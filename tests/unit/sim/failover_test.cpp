#include "sim/world_fixture.hpp"

namespace weir::sim {
namespace {

using testing::IsEmpty;
using testing::SizeIs;

class Failover : public WorldTest {
 public:
  std::int64_t times(std::string_view action) const {
    return std::ranges::count(world.stage.history, action, &Event::action);
  }
};

TEST_F(Failover, AFormerLeaderThatWakesCannotGiveUpTheJobsOfANodeThatItNoLongerHears) {
  own({.lost_after = {30s}});
  join("n1", 1);
  const JobId id = submit(1, {.runs_for = 1h});
  ASSERT_TRUE(reaches(id, JobState::Running));
  world.host.fail_over(10min);
  ASSERT_TRUE(reaches(id, JobState::Succeeded, 2h));
  EXPECT_THAT(world.stage.processes, SizeIs(1));
  EXPECT_EQ(times("staleCommit"), 1);
  EXPECT_EQ(times("lost"), 0);
}

TEST_F(Failover, ALaunchThatArrivesAfterItsNodeWasGivenUpIsSweptAway) {
  rent({});
  world.stage.faults.failed_call = 100;
  const JobId id = submit(1);
  world.host.fail_over(20min);
  world.run_for(3min);
  world.cancel(id).value();
  world.stage.faults = {};
  ASSERT_TRUE(world.run_until([&] { return first_node().gone_at.has_value(); }, 15min));
  ASSERT_TRUE(world.run_until([&] { return !world.cloud.billed().empty(); }, 20min));
  world.run_for(1min);
  EXPECT_THAT(world.cloud.billed(), IsEmpty());
}

}  // namespace
}  // namespace weir::sim
