#include "control/estimates.hpp"
#include "sim/world_fixture.hpp"

namespace weir::sim {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::SizeIs;

class OnAnEngine : public WorldTest {
 public:
  void SetUp() override {
    world.apply({declare("campus", PoolSpec{.engine = EngineSpec{.slurm = SlurmSettings{}}})}).value();
  }

  JobId hand_over(Script script = {}) { return submit(1, script, {.pool = "campus"}); }
};

TEST_F(OnAnEngine, AJobWhoseReplyIsLostIsFoundAgainByTheNextServer) {
  world.run_for(1s);
  world.stage.faults.lost_answer = 100;
  const JobId id = hand_over();
  world.run_for(10s);
  ASSERT_THAT(world.stage.running, SizeIs(1));
  restart_server(5min);
  world.stage.faults = {};
  ASSERT_TRUE(reaches(id, JobState::Succeeded));
  EXPECT_THAT(world.stage.processes, SizeIs(1));
}

TEST_F(OnAnEngine, AJobWhoseEndIsForgottenDoesNotRunAgainUnasked) {
  world.stage.faults.forgotten_job = 100;
  const JobId id = hand_over();
  ASSERT_TRUE(reaches(id, JobState::Failed));
  EXPECT_THAT(causes_of(id), ElementsAre(Cause::NodeLost));
}

TEST_F(OnAnEngine, AnEstimateLooksPastAJobThereThatSharesALimitWithOneThatWaits) {
  own();
  join("n1", 1);
  world.apply({declare("admin", WorkspaceSpec{.max_gpus = 8})}).value();
  ASSERT_TRUE(reaches(hand_over({.runs_for = 24h}), JobState::Running));
  submit(1, {.runs_for = 24h}, {.pool = "default"});
  const JobId waiting = submit(1, {}, {.pool = "default"});
  world.run_for(1s);
  world.forecast().value();
  EXPECT_THAT(control::estimate_of(state(), job(waiting)).note, HasSubstr("job 2 has no time limit"));
}

}  // namespace
}  // namespace weir::sim
